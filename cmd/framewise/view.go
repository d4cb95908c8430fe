package main

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"image/color"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/image/colornames"

	"framewise/media"
	"framewise/models"
	"framewise/run"
	"framewise/sampler"
)

// viewFlags say how a model learns its frames' times, and whether it hears.
type viewFlags struct {
	Timestamps  string  `default:"native" enum:"native,none,text,drawn,both,shifted" group:"Timestamps" help:"How the model learns the frames' times: native, none, text, drawn, both, or shifted for wrong text as a control."`
	TimeFormat  string  `default:"seconds" enum:"seconds,clock,number" group:"Timestamps" help:"Tell times as seconds, as a clock does, or as the frames' number from 1."`
	TimeShift   float64 `default:"10" group:"Timestamps" help:"How far shifted labels are off: in seconds, or for numbers in frames."`
	DrawnSize   float64 `default:"7" group:"Timestamps" help:"The height of drawn letters, in percent of the frame's shorter side."`
	DrawnCorner string  `default:"bottom-left" enum:"top-left,top-right,bottom-left,bottom-right" group:"Timestamps" help:"Where times are drawn: ${enum}."`
	DrawnColour colour  `default:"white" aliases:"drawn-color" group:"Timestamps" help:"The colour of drawn letters: a CSS name or #RRGGBB."`

	Audio    string  `default:"auto" enum:"auto,on,off" group:"Sound" help:"Give the model the sound: on, off, or auto where the benchmark needs it, and for your own questions if a local model hears."`
	MaxAudio float64 `placeholder:"SECONDS" group:"Sound" help:"Cut longer sound to this, in place of refusing what does not fit."`
}

func (f *viewFlags) checkViewFlags() error {
	const mostShift, mostPercent = 1e6, 50
	switch {
	case !(f.TimeShift > 0 && f.TimeShift <= mostShift):
		return usageErrorf("--time-shift must be above 0, and at most %d", int(mostShift))
	case f.TimeFormat == string(models.FrameNumber) && f.TimeShift != math.Trunc(f.TimeShift):
		return usageErrorf("--time-shift must be whole with --time-format number")
	case !(f.DrawnSize > 0 && f.DrawnSize <= mostPercent):
		return usageErrorf("--drawn-size must be above 0, and at most %d", mostPercent)
	case !(f.MaxAudio >= 0 && f.MaxAudio < sampler.MaxSound.Seconds()):
		return usageErrorf("--max-audio must be 0 or more, and under %.0f", sampler.MaxSound.Seconds())
	}
	return nil
}

// view returns one that does not hear, and the settings that make it. A flag with no effect on it is no setting.
func (f *viewFlags) view(frames *frameFlags, model *modelFlags, size sizeRule) (run.View, run.Settings) {
	framing := model.framing()
	v := run.View{
		Picking:  run.Picking{Frames: frames.Frames, FPS: frames.FPS, Rule: frames.Sampling, Size: run.SizeRule(size), FramesAs: framing.FramesAs, MaxPixels: framing.MaxPixels},
		MaxSound: time.Duration(f.MaxAudio * float64(time.Second)),
	}
	t, s := &v.Timestamps, run.Settings{"timestamps": "", "time_format": "", "time_shift": "", "drawn_size": "", "drawn_corner": "", "drawn_colour": ""}
	if f.Timestamps == string(models.Native) || v.Frames == 0 {
		return v, s
	}
	if t.Mode, s["timestamps"] = models.TimeMode(f.Timestamps), f.Timestamps; t.Mode != models.Untimed {
		t.Style, s["time_format"] = models.TimeStyle(f.TimeFormat), f.TimeFormat
	}
	if t.Mode == models.Shifted {
		t.Shift, s["time_shift"] = f.TimeShift, fmt.Sprint(f.TimeShift)
	}
	if t.Draws() {
		t.Stamp = media.Stamp{Percent: f.DrawnSize, Corner: media.Corner(f.DrawnCorner), Colour: color.NRGBA(f.DrawnColour)}
		s["drawn_size"], s["drawn_corner"], s["drawn_colour"] = fmt.Sprint(f.DrawnSize), f.DrawnCorner, f.DrawnColour.String()
	}
	return v, s
}

// noteUnused tells of the flags that were given and that none of the settings have.
func (a *app) noteUnused(all ...run.Settings) {
	for _, flag := range []string{"time-format", "time-shift", "drawn-size", "drawn-corner", "drawn-colour"} {
		used := ""
		for _, settings := range all {
			used += settings[strings.ReplaceAll(flag, "-", "_")]
		}
		if a.given[flag] && used == "" {
			a.note("--" + flag + " has no effect with these --timestamps.")
		}
	}
}

type colour color.NRGBA

func (c *colour) UnmarshalText(text []byte) error {
	if named, ok := colornames.Map[strings.ToLower(string(text))]; ok {
		*c = colour(named)
		return nil
	}
	rgb, err := hex.DecodeString(strings.TrimPrefix(string(text), "#"))
	if err != nil || len(rgb) != 3 {
		return fmt.Errorf("%q is not a colour such as red or #ff0000", text)
	}
	*c = colour{rgb[0], rgb[1], rgb[2], 255}
	return nil
}

func (c colour) String() string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

// sizeRule is a protocol's frame size: WxH, or one number for the longest side. Its zero value, "model", leaves frames alone.
type sizeRule run.SizeRule

func (r *sizeRule) UnmarshalText(text []byte) (err error) {
	if *r = (sizeRule{}); string(text) == "model" {
		return nil
	}
	if r.Longest, err = strconv.Atoi(string(text)); err != nil {
		return (*frameSize)(&r.Exact).UnmarshalText(text)
	}
	return media.Size{Width: r.Longest, Height: r.Longest}.Validate()
}

// String is empty for the zero rule.
func (r sizeRule) String() string {
	if r.Exact != (media.Size{}) {
		return r.Exact.String()
	}
	return unlessZero(r.Longest)
}

// pixels is the area of the largest frame that the rule gives, and 0 if it sets no limit.
func (r sizeRule) pixels() int { return cmp.Or(r.Exact.Width*r.Exact.Height, r.Longest*r.Longest) }
