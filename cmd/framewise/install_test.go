package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"framewise/internal/testenv"
	"framewise/internal/testhub"
	"framewise/internal/testmodel"
)

// The test binary is installed as the program, and the null device's folder as that of ONNX Runtime and CUDA.
func TestInstalledCopyLoadsNothingFromTheCheckout(t *testing.T) {
	w, base := newWorkspace(t), testenv.Require(t, testenv.Root(".deps", "base"))
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	if err := testmodel.Write("tiny", "smolvlm"); err != nil {
		t.Fatal(err)
	}
	w.write("prefix/lib/framewise/libold.so", "from an earlier version")
	w.write("prefix/lib/libother.so", "another program's")
	install := exec.Command(base+"/bin/python", testenv.Root("tools/package/install.py"),
		program, base+"/lib", testenv.Require(t, testenv.Root(".deps", "null-device")), testenv.Root("docs"), "prefix")
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if w.read("prefix/lib/framewise/libold.so") != "" || w.read("prefix/lib/libother.so") == "" {
		t.Error("an old library stayed, or another program's went")
	}
	testhub.Pack(t, ".", "mv prefix 'moved here'; ln -s 'moved here/bin/framewise' link; mkdir loaded")
	for _, device := range []string{"cpu", "cuda"} {
		run := exec.Command("./link", "run", "q.jsonl", "--model", "tiny", "--out", device, "--frames", "2", "--max-tokens", "2", "--device", device)
		run.Env = []string{"LD_DEBUG=libs", "LD_DEBUG_OUTPUT=loaded/by"}
		if output, err := run.CombinedOutput(); err != nil || strings.Count(w.read(device+"/records.jsonl"), "\n") != 4 {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	logs, loaded := testhub.Files(t, "loaded"), ""
	for _, log := range logs {
		loaded += log
	}
	deps, _ := filepath.EvalSymlinks(testenv.Root(".deps"))
	if len(logs) < 4 || strings.Contains(loaded, deps) || strings.Contains(loaded, testenv.Root(".deps")) {
		t.Errorf("of %d processes, decoders included, one looked in %s", len(logs), deps)
	}
	for _, library := range []string{"libavcodec", "libonnxruntime.so", "libonnxruntime_providers_cuda", "libcudart"} {
		if !regexp.MustCompile(`calling init: .*/moved here/.*` + library).MatchString(loaded) {
			t.Errorf("%s did not come from the installation", library)
		}
	}
}

func TestVersion(t *testing.T) {
	w := newWorkspace(t)
	setup := w.read(testenv.Root("tools/setup.mk"))
	w.expect(0, "--version", "Framewise ", "FFmpeg 8.0", "ONNX Runtime "+regexp.MustCompile(`ORT_VERSION := (\S+)`).FindStringSubmatch(setup)[1])
	program, _ := os.Executable()
	command := exec.Command(program, "run", "--version")
	command.Env = testenv.NullDevice(t)
	if output, err := command.Output(); err != nil || !strings.Contains(string(output), "CUDA 13.0") {
		t.Errorf("on the null device: %v\n%s", err, output)
	}
}
