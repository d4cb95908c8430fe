package run

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"framewise/bench"
	"framewise/media"
	"framewise/models"
	"framewise/sampler"
)

// View says what a model is shown of a video.
type View struct {
	Picking
	Timestamps models.Timestamps
	Hearing    bench.Hearing
	MaxSound   time.Duration // if not 0, longer sound is cut
}

// Picking is all that decides a view's frames, before anything is drawn on them. With 0 frames it is blind.
type Picking struct {
	Frames    int
	FPS       float64
	Rule      string
	Size      SizeRule
	FramesAs  models.FramesAs
	MaxPixels int
}

// SizeRule is the size that a model is told that a source has. Its zero value is the true one.
type SizeRule struct {
	Exact   media.Size
	Longest int // side; no frame is enlarged to reach it
}

func (r SizeRule) apply(source media.Size) media.Size {
	if long := max(source.Width, source.Height); r.Longest > 0 && long > r.Longest {
		side := func(n int) int { return max(1, (2*n*r.Longest+long)/(2*long)) }
		return media.Size{Width: side(source.Width), Height: side(source.Height)}
	}
	return cmp.Or(r.Exact, source)
}

// Framing is the picking's part of how a clip reaches a model.
func (p Picking) Framing() models.Framing {
	return models.Framing{FramesAs: p.FramesAs, MaxPixels: p.MaxPixels}
}

// Formatter is the part of a model that sizes frames.
type Formatter interface {
	FrameFormat(source media.Size, count int, framing models.Framing) (media.Format, error)
}

// Spec asks for the frames in a model's format or, with no model, only for their times.
func (p Picking) Spec(model Formatter) sampler.Spec {
	spec := sampler.Spec{Frames: p.Frames, FPS: p.FPS, Rule: p.Rule, TimesOnly: model == nil}
	spec.Format = func(source media.Size, count int) (media.Format, error) {
		return model.FrameFormat(p.Size.apply(source), count, p.Framing())
	}
	return spec
}

// Admit refuses a model that could take no video in this way.
func (p Picking) Admit(model Formatter) error {
	if p.Frames == 0 {
		return nil
	}
	_, err := p.Spec(model).Format(media.Size{Width: 640, Height: 360}, p.Frames)
	return err
}

func (v View) opensVideo() bool { return v.Frames > 0 || v.Hearing == bench.Required }

// Scene is a video under one view.
type Scene struct {
	models.Part
	WholeSound time.Duration // if the Sound was cut
	Err        error         // why there is none
}

// Source is a video's files.
type Source struct{ Video, Sound string }

// Stage makes a video's scene for each view. A frame is decoded once for them all, and equal pictures are one
// picture, so that a model encodes them once.
func Stage(ctx context.Context, s sampler.Sampler, model models.Model, source Source, views ...View) (scenes []Scene, work media.Work) {
	var pickings []Picking
	var specs []sampler.Spec
	for _, view := range views {
		if view.Frames > 0 && !slices.Contains(pickings, view.Picking) {
			pickings, specs = append(pickings, view.Picking), append(specs, view.Spec(model))
		}
	}
	var clips []*media.Clip
	var unseen error
	if specs != nil {
		clips, unseen = s.Sample(ctx, source.Video, specs...)
	}
	for _, clip := range clips {
		work.Add(clip.Work)
	}
	sharePictures(clips)
	scenes = make([]Scene, len(views))
	drawings, heard := drawings{}, map[View]Scene{}
	for i, view := range views {
		scene, ears := &scenes[i], View{Hearing: view.Hearing, MaxSound: view.MaxSound}
		if _, done := heard[ears]; !done {
			heard[ears] = ears.listen(ctx, s, model.Info(), source.Sound)
		}
		if *scene = heard[ears]; view.Frames == 0 {
			continue
		}
		if scene.Err = cmp.Or(unseen, scene.Err); scene.Err != nil {
			continue
		}
		scene.Clip, scene.Framing = clips[slices.Index(pickings, view.Picking)], view.Framing()
		if scene.Label = view.Timestamps.Labeller(scene.Clip); view.Timestamps.Draws() {
			if scene.Clip, scene.Err = drawings.of(scene.Clip, view.Timestamps); scene.Err != nil {
				scene.Err = fmt.Errorf("%s: %w: lower --drawn-size", source.Video, scene.Err)
			}
		}
	}
	return scenes, work
}

// sharePictures makes the equal pictures of new clips one.
func sharePictures(clips []*media.Clip) {
	seen := map[time.Duration][]*media.Picture{}
	for _, clip := range clips {
		for i, frame := range clip.Frames {
			same := slices.IndexFunc(seen[frame.Time], func(p *media.Picture) bool { return p.Size == frame.Size && bytes.Equal(p.RGB, frame.RGB) })
			if same >= 0 {
				clip.Frames[i].Picture = seen[frame.Time][same]
			} else {
				seen[frame.Time] = append(seen[frame.Time], frame.Picture)
			}
		}
	}
}

type drawing struct {
	on      *media.Picture
	caption string
	stamp   media.Stamp
}

// drawings holds the pictures of one video that have a time on them.
type drawings map[drawing]*media.Picture

func (made drawings) of(clip *media.Clip, t models.Timestamps) (_ *media.Clip, err error) {
	drawn := *clip
	drawn.Frames = slices.Clone(clip.Frames)
	for i, frame := range clip.Frames {
		d := drawing{frame.Picture, t.Caption(clip, frame), t.Stamp}
		if made[d] == nil {
			if made[d], err = d.stamp.Overlay(d.on, d.caption); err != nil {
				return nil, err
			}
		}
		drawn.Frames[i].Picture = made[d]
	}
	return &drawn, nil
}

// listen returns a scene with only the view's sound.
func (v View) listen(ctx context.Context, s sampler.Sampler, model models.Info, path string) (scene Scene) {
	if v.Hearing == bench.Deaf || !model.Hears {
		return scene
	}
	// A little more than can be kept shows whether there is more.
	const margin = time.Second
	room := min(cmp.Or(model.LongestSound, sampler.MaxSound), sampler.MaxSound-margin)
	keep := min(cmp.Or(v.MaxSound, room), room)
	clip, err := sampler.One(ctx, s, path, sampler.Spec{Sound: keep + margin, MayBeSilent: v.Hearing == bench.IfAudible})
	switch {
	case err != nil || clip.Sound == nil:
		scene.Err = err
	case clip.Sound.Duration() <= keep:
		scene.Sound = clip.Sound
	case keep == v.MaxSound:
		scene.Sound, scene.WholeSound = &media.Sound{Samples: clip.Sound.Samples[:keep/media.SampleTime(1)]}, clip.Duration
	default:
		scene.Err = fmt.Errorf("%s has %.0f seconds of sound, and the model can take %.0f at most, with nothing else in its context: "+
			"--max-audio SECONDS cuts it, and --audio off leaves it out", path, clip.Duration.Seconds(), room.Seconds())
	}
	return scene
}

// bytesOf counts each picture and sound once.
func bytesOf(scenes []Scene) (total int64) {
	pictures, sounds := map[*media.Picture]bool{}, map[*media.Sound]bool{}
	for _, scene := range scenes {
		if scene.Sound != nil && !sounds[scene.Sound] {
			sounds[scene.Sound], total = true, total+4*int64(len(scene.Sound.Samples))
		}
		if scene.Clip == nil {
			continue
		}
		for _, frame := range scene.Clip.Frames {
			if !pictures[frame.Picture] {
				pictures[frame.Picture], total = true, total+int64(len(frame.RGB))
			}
		}
	}
	return total
}
