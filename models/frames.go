package models

import "framewise/media"

// FramesAs says how a clip is given to a model.
type FramesAs string

// The ways to give a clip.
const (
	AsVideo  FramesAs = "video"  // through the model's video input
	AsImages FramesAs = "images" // as separate images
)

// Framing says how a clip reaches a model. Its zero value is the model's own way with videos.
type Framing struct {
	FramesAs  FramesAs
	MaxPixels int // in a frame; 0 follows the model
	// Label, if set, replaces all that the model's own format says of time, in text or in positions.
	Label Labeller
}

// A Labeller gives the text, if any, that stands before a frame or before the frames that a model merges.
type Labeller func(first, last media.Frame) string

// LabelledFrames is a part's clip given AsImages, to a local model or a served one: each frame's label
// as text, and then the frame as an image.
func (p Part) LabelledFrames() []Part {
	label := p.Label
	if label == nil {
		label = Timestamps{Mode: Text}.Labeller(p.Clip)
	}
	parts := make([]Part, 0, 2*len(p.Clip.Frames))
	for _, frame := range p.Clip.Frames {
		if text := label(frame, frame); text != "" {
			parts = append(parts, Part{Text: text})
		}
		parts = append(parts, Part{Image: frame.Picture})
	}
	return parts
}
