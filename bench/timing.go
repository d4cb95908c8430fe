package bench

import (
	"cmp"
	"strings"

	"framewise/models"
)

// timingParagraph opens a built-in prompt that has no place of its own for the mode.
const timingParagraph = "Above are {frames} frames from a video of {duration} seconds{timing}.\n\n"

// timings end a sentence about the frames. Shifted reads as Text does, or it would be no control.
var timings = map[models.TimeMode]string{
	models.Native:  ", each with its time",
	models.Text:    ", each with its time",
	models.Shifted: ", each with its time",
	models.Untimed: ", in order and with no times",
	models.Drawn:   ", each with its time drawn on it",
	models.Both:    ", each with its time before it and drawn on it",
}

func (p *Protocol) timeMode() models.TimeMode {
	return cmp.Or(models.TimeMode(p.Settings["timestamps"]), models.Native)
}

func (p *Protocol) numbersFrames() bool {
	return p.Settings["time_format"] == string(models.FrameNumber)
}

// withTiming gives a built-in prompt a place to describe a mode that the model's own format does not.
// A prompt that is only the question stays so.
func (p *Protocol) withTiming(name, text string) string {
	if p.timeMode() == models.Native || name == string(Open) || name == string(Unscored) || strings.Contains(text, "{timing}") {
		return text
	}
	return timingParagraph + strings.TrimPrefix(text, "The video lasts {duration} seconds.\n\n")
}

// tellTiming fills in the placeholders that are the same for a whole run.
func (p *Protocol) tellTiming(text string) string {
	timing, unit := timings[p.timeMode()], "seconds from the start of the video"
	if p.numbersFrames() {
		timing, unit = strings.Replace(timing, "its time", "its number", 1), "frame numbers"
	}
	return strings.NewReplacer("{timing}", timing, "{unit}", unit).Replace(text)
}
