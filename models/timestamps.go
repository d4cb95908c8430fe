package models

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"framewise/media"
)

// TimeMode is how a model learns the times of its frames.
type TimeMode string

// The modes. All but Native withhold what the model's own format says of time.
const (
	Native  TimeMode = "native"
	Untimed TimeMode = "none"
	Text    TimeMode = "text"
	Drawn   TimeMode = "drawn"
	Both    TimeMode = "both"
	Shifted TimeMode = "shifted" // Text, with every label off by the same amount
)

// TimeStyle is how a time is spelled.
type TimeStyle string

// The styles.
const (
	Seconds     TimeStyle = "seconds"
	Clock       TimeStyle = "clock"
	FrameNumber TimeStyle = "number" // a frame's place in its clip, from 1
)

// Timestamps says how a clip's times are told. Its zero value is Native.
type Timestamps struct {
	Mode  TimeMode
	Style TimeStyle
	Shift float64     // under Shifted: seconds, or for FrameNumber whole frames
	Stamp media.Stamp // how drawn times look
}

// Writes reports whether times are given as text.
func (t Timestamps) Writes() bool { return t.Mode == Text || t.Mode == Both || t.Mode == Shifted }

// Draws reports whether times are drawn on the frames.
func (t Timestamps) Draws() bool { return t.Mode == Drawn || t.Mode == Both }

// Labeller returns the Framing's Label for a clip, and for any part of that clip.
func (t Timestamps) Labeller(clip *media.Clip) Labeller {
	if t.Mode == Native || t.Mode == "" {
		return nil
	}
	return func(first, last media.Frame) string {
		shown := (first.Time+last.Time)/2 + time.Duration(t.Shift*float64(time.Second))
		switch {
		case !t.Writes():
			return ""
		case t.Style == FrameNumber && first.Time == last.Time:
			return fmt.Sprintf("Frame %d.", t.number(clip, first))
		case t.Style == FrameNumber:
			return fmt.Sprintf("Frames %d and %d.", t.number(clip, first), t.number(clip, last))
		case t.Style == Clock:
			return "Timestamp: " + media.Clock(shown) + "."
		}
		return "Timestamp: " + inSeconds(shown, time.Microsecond) + " seconds." // OmniCompass's protocol
	}
}

// Caption is what is drawn on a frame of a clip. It is short, so that it hides little.
func (t Timestamps) Caption(clip *media.Clip, frame media.Frame) string {
	switch t.Style {
	case FrameNumber:
		return strconv.Itoa(t.number(clip, frame))
	case Clock:
		return media.Clock(frame.Time)
	}
	return inSeconds(frame.Time, 10*time.Millisecond) + " s"
}

func (t Timestamps) number(clip *media.Clip, frame media.Frame) int {
	index, _ := slices.BinarySearchFunc(clip.Frames, frame, media.ByTime)
	return index + 1 + int(t.Shift)
}

// inSeconds writes no trailing zeros.
func inSeconds(t, precision time.Duration) string {
	return strconv.FormatFloat(float64(t.Round(precision).Microseconds())/1e6, 'f', -1, 64)
}
