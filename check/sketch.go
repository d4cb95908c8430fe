package check

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"framewise/media"
	"framewise/models"
	"framewise/sampler"
)

// A sketcher gives the clips that a run would get, but with no pixels in their pictures and with silence
// for their sound.
type sketcher struct {
	sampler.Sampler
	decode bool // the frames, to find damage
}

func (s sketcher) Sample(ctx context.Context, path string, specs ...sampler.Spec) ([]*media.Clip, error) {
	cheap := slices.Clone(specs)
	for i := range cheap {
		cheap[i].TimesOnly, cheap[i].Sound = !s.decode, min(cheap[i].Sound, time.Millisecond)
		cheap[i].Format = func(media.Size, int) (media.Format, error) {
			return media.Format{Size: media.Size{Width: 1, Height: 1}, Filter: media.Bilinear}, nil
		}
	}
	clips, err := s.Sampler.Sample(ctx, path, cheap...)
	for i, clip := range clips {
		if clip.Sound != nil {
			clip.Sound = &media.Sound{Samples: make([]float32, min(specs[i].Sound, clip.Duration)/media.SampleTime(1))}
		}
		if len(clip.Frames) == 0 {
			continue
		}
		format, err := specs[i].FormatFor(clip.Source, len(clip.Frames))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for j := range clip.Frames {
			clip.Frames[j].Picture = &media.Picture{Size: cmp.Or(format.Size, clip.Source)}
		}
	}
	return clips, err
}

// Mute wraps a model whose prompts cannot be counted here, so that it is asked nothing.
type Mute struct{ models.Model }

// Generate yields nothing.
func (Mute) Generate(context.Context, []models.Request) iter.Seq2[models.Response, error] {
	return func(func(models.Response, error) bool) {}
}

// anyModel stands in when none is named.
type anyModel struct {
	Mute
	hears bool
}

func (m anyModel) Info() models.Info { return models.Info{Sees: true, Hears: m.hears} }

func (anyModel) FrameFormat(source media.Size, _ int, _ models.Framing) (media.Format, error) {
	return media.Format{Size: source}, nil
}
