package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// ablatable are the flags of run that can differ within one pass: none of them changes the model or the questions.
var ablatable = []string{
	"timestamps", "time-format", "time-shift", "drawn-size", "drawn-corner", "drawn-colour",
	"frames", "fps", "sampling", "frame-size", "max-pixels", "frames-as", "summary", "subtitles", "descriptions", "audio",
}

// A factor is a flag that was given several values.
type factor struct {
	flag   string
	field  reflect.Value // in the command
	texts  []string
	values []reflect.Value
}

// adjustFlags makes ablate's flags, which are run's, take lists.
func (c *ablateCmd) adjustFlags(command *kong.Node) {
	for _, name := range ablatable {
		flag := flagOf(command, name)
		flag.Mapper = c.listMapper(flag, flag.Mapper)
	}
}

// listMapper reads each value as the flag itself would, and leaves the flag with the first.
func (c *ablateCmd) listMapper(flag *kong.Flag, single kong.Mapper) kong.MapperFunc {
	return func(ctx *kong.DecodeContext, target reflect.Value) error {
		var list string
		if err := ctx.Scan.PopValueInto("list", &list); err != nil {
			return err
		}
		f := factor{flag: flag.Name, field: flag.Target}
		for text := range strings.SplitSeq(list, ",") {
			text, value := strings.TrimSpace(text), reflect.New(target.Type()).Elem()
			switch {
			case flag.Enum != "" && !flag.EnumMap()[text]:
				return fmt.Errorf("%q is not one of %s", text, flag.Enum)
			case text == "" || slices.Contains(f.texts, text):
				return fmt.Errorf("%q has an empty or a repeated value", list)
			case slices.ContainsFunc(f.texts, func(other string) bool { return filepath.Base(other) == filepath.Base(text) }):
				return fmt.Errorf("%q has two folders named %s, and a run records only that name: rename one", list, filepath.Base(text))
			}
			if err := single.Decode(ctx.WithScanner(kong.ScanAsType(kong.FlagValueToken, text)), value); err != nil {
				return err
			}
			f.texts, f.values = append(f.texts, text), append(f.values, value)
		}
		if target.Set(f.values[0]); len(f.values) == 1 {
			return nil
		}
		if slices.ContainsFunc(c.factors, func(other factor) bool { return other.flag == f.flag }) {
			return errors.New("give all its values in one list")
		}
		c.factors = append(c.factors, f)
		return nil
	}
}
