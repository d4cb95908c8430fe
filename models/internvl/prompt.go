package internvl

import (
	"fmt"
	"math"

	"framewise/media"
	"framewise/models"
	"framewise/models/hf"
	"framewise/models/local"
)

const imageToken, videoToken = "<IMG_CONTEXT>", "<video>"

// FrameFormat squashes each frame into one tile.
func (v *vision) FrameFormat(_ media.Size, _ int, framing models.Framing) (media.Format, error) {
	if framing.MaxPixels != 0 {
		return media.Format{}, fmt.Errorf("--max-pixels does not apply: InternVL sees every frame at %v", v.tile().Size)
	}
	return v.tile(), nil
}

func (v *vision) tile() media.Format {
	return media.Format{Size: media.Size{Width: v.Encoder.ImageSize[1], Height: v.Encoder.ImageSize[0]}, Filter: media.Bicubic}
}

func (v *vision) Placeholder(video bool) (hf.Content, string) {
	if video {
		return hf.Content{Type: "video"}, videoToken
	}
	return hf.Content{Type: "image"}, imageToken
}

// WriteVideo numbers the frames. The model's format has no place for their times.
func (v *vision) WriteVideo(p *local.Prompt, clip *media.Clip, label models.Labeller) {
	for i, frame := range clip.Frames {
		if i > 0 {
			p.Text("\n")
		}
		p.Text(fmt.Sprintf("Frame%d: ", i+1))
		if label != nil {
			p.Text(label(frame, frame))
		}
		v.WriteFrame(p, frame.Picture)
	}
}

func (v *vision) WriteFrame(p *local.Prompt, picture *media.Picture) { v.write(p, picture) }

// WriteImage gives a still image as a grid of tiles, if it needs several, and then whole.
func (v *vision) WriteImage(p *local.Prompt, picture *media.Picture) error {
	v.write(p, p.Derive(picture, func() (tiles []*media.Picture) {
		canvas := v.tile()
		if columns, rows := v.grid(picture.Size); columns*rows > 1 {
			canvas.Width, canvas.Height = columns*canvas.Width, rows*canvas.Height
			tiles = media.Tiles(media.Resize(picture, canvas), v.tile().Size)
		}
		return append(tiles, media.Resize(picture, v.tile()))
	})...)
	return nil
}

func (v *vision) write(p *local.Prompt, tiles ...*media.Picture) {
	side := v.side() / shuffle
	p.Text("<img>")
	for _, tile := range tiles {
		p.Pictures(imageToken, []local.Unit{{tile}}, side*side, nil)
	}
	p.Text("</img>")
}

// grid chooses the tiling nearest to an image's shape. Among equals it takes the largest that the image
// would more than half fill.
func (v *vision) grid(s media.Size) (columns, rows int) {
	tile, nearest := v.tile(), math.Inf(1)
	for tiles := v.LeastTiles; tiles <= v.MostTiles; tiles++ {
		fills := 2*s.Width*s.Height > tiles*tile.Width*tile.Height
		for across := 1; across <= tiles; across++ {
			gap := math.Abs(float64(s.Width)/float64(s.Height) - float64(across)/float64(tiles/across))
			if tiles%across == 0 && (gap < nearest || gap == nearest && fills) {
				columns, rows, nearest = across, tiles/across, gap
			}
		}
	}
	return columns, rows
}
