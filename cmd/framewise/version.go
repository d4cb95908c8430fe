package main

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"framewise/decode"
	"framewise/infer/ort"
)

// version is the tag or commit, which make sets: Go's own stamp is missing in some checkouts.
var version string

// versionFlag is not kong's own, which wants the text beforehand: only this flag should load the libraries.
type versionFlag bool

func (versionFlag) BeforeReset(parser *kong.Kong) error {
	build, _ := debug.ReadBuildInfo()
	runtime, err := ort.Version()
	if err != nil {
		runtime = fmt.Sprintf("none (%v)", err)
	}
	_, err = fmt.Fprintf(parser.Stdout, "Framewise %s (%s)\nFFmpeg %s\nONNX Runtime %s\nCUDA %s\n",
		cmp.Or(version, build.Main.Version), build.GoVersion, decode.Version(), runtime, cmp.Or(ort.CUDAVersion(), "none (this build is for the CPU)"))
	parser.Exit(0)
	return err
}
