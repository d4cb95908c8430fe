package bench

import (
	"errors"
	"os"
)

// videoOnly is the option of a benchmark whose questions need the sound.
var videoOnly = []string{"off", "on"}

// Hearing says whether a model gets a video's sound.
type Hearing int

// The ways to give sound.
const (
	Deaf      Hearing = iota
	IfAudible         // if the model hears and the video has any
	Required          // a video with none fails
)

// ChooseHearing takes on, off or auto, and records the outcome in the settings. Auto follows a built-in benchmark's
// protocol, unless text stands in for the sound. For a question file it gives a local model all that it can take.
func (p *Protocol) ChooseHearing(choice string) (Hearing, error) {
	s := p.Settings
	retold := s["transcripts"] != "" || s["descriptions"] != ""
	switch {
	case s["video_only"] == "on" && (choice == "on" || retold):
		return Deaf, errors.New("--video-only contradicts --audio on, and transcripts or descriptions")
	case choice == "on" || choice == "auto" && p.needsAudio && s["video_only"] != "on" && !retold:
		s["audio"] = "on"
		return Required, nil
	case p.needsAudio && !retold:
		s["video_only"] = "on"
	case p.name != "" || s["frames"] == "0" || s["served_model"] != "":
	case choice == "off":
		s["audio"] = "off"
	case !retold:
		return IfAudible, nil
	}
	return Deaf, nil
}

// LacksSound reports whether the questions need the sound, and the model got nothing or text in its place.
func (p *Protocol) LacksSound() bool {
	s := p.Settings
	return s["video_only"] == "on" || p.needsAudio && s["audio"] != "on" && (s["transcripts"] != "" || s["descriptions"] != "")
}

// SoundOf returns the file that has the sound of the video at a path.
func (p *Protocol) SoundOf(video string) string {
	if p.soundBeside != nil {
		if _, err := os.Stat(p.soundBeside(video)); err == nil {
			return p.soundBeside(video)
		}
	}
	return video
}
