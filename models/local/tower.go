package local

import (
	"framewise/infer"
	"framewise/infer/graph"
	"framewise/infer/ort"
	"framewise/media"
	"framewise/models/nn"
)

// A tower encodes pictures into rows of the device's feature planes.
type tower struct {
	device  *ort.Device
	vision  Vision
	session *ort.Session
	staging *ort.Staging
	patches int // most in a batch
}

// A batch is pictures of one size, and the feature rows of them all.
type batch struct {
	layout Layout
	units  []Unit
	rows   []int32
}

func (t *tower) batches(encodings []infer.Encoding, jobs map[int]*job) []*batch {
	var batches []*batch
	open := map[media.Size]*batch{}
	for _, e := range encodings {
		s := jobs[e.Group].sources[e.Picture]
		if s.isSound() {
			continue
		}
		unit := s.unit
		b := open[unit[0].Size]
		if b == nil {
			b = &batch{layout: t.vision.Layout(unit[0].Size)}
		} else if (len(b.units)+1)*len(b.layout.Patches) > t.patches {
			b = &batch{layout: b.layout}
		}
		if len(b.units) == 0 {
			open[unit[0].Size], batches = b, append(batches, b)
		}
		b.units, b.rows = append(b.units, unit), append(b.rows, e.Rows...)
	}
	return batches
}

func (t *tower) encode(b *batch) {
	pictures, patches, side := len(b.units), len(b.layout.Patches), b.layout.Side
	frames := 1
	if b.units[0][1] != nil {
		frames = 2
	}
	places := make([]float32, 0, 2*pictures*patches)
	for range pictures {
		for _, p := range b.layout.Patches {
			places = append(places, float32(p.Y), float32(p.X))
		}
	}
	pixels := graph.Feed{Name: nn.Patches, Array: graph.Array{Type: graph.Uint8, Shape: []int{pictures * patches, frames * side * side * 3}}}
	pixels.Fill = func(dst []byte) {
		for _, unit := range b.units {
			for _, p := range b.layout.Patches {
				for _, frame := range unit[:frames] {
					for y := p.Y * side; y < (p.Y+1)*side; y++ {
						dst = dst[copy(dst, frame.RGB[(y*frame.Width+p.X*side)*3:][:side*3]):]
					}
				}
			}
		}
	}
	var further []graph.Feed
	if b.layout.Feeds != nil {
		further = b.layout.Feeds(pictures)
	}
	feeds, _ := t.staging.Send(append([]graph.Feed{
		pixels,
		graph.FeedOf(nn.Places, places, pictures, patches, 2),
		graph.HostFeedOf(nn.PictureShape, int64(pictures), int64(patches), graph.Any),
		graph.FeedOf(nn.StoreRows, b.rows, len(b.rows), 1),
	}, further...)...)
	t.session.Run(feeds)
}
