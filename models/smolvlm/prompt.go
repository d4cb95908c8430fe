package smolvlm

import (
	"fmt"
	"time"

	"framewise/media"
	"framewise/models"
	"framewise/models/hf"
	"framewise/models/local"
)

const (
	imageToken  = "<image>"
	borderToken = "<fake_token_around_image>"
	wholeToken  = "<global-img>"
)

// FrameFormat squashes frames straight to the tower's square. The reference enlarges them first, which
// moves pixels by a tenth of a level on average.
func (v *vision) FrameFormat(_ media.Size, _ int, framing models.Framing) (media.Format, error) {
	if framing.MaxPixels != 0 {
		return media.Format{}, fmt.Errorf("--max-pixels does not apply: SmolVLM sees every frame at %dx%[1]d", v.Encoder.ImageSize)
	}
	return lanczos(v.Encoder.ImageSize, v.Encoder.ImageSize), nil
}

func lanczos(width, height int) media.Format {
	return media.Format{Size: media.Size{Width: width, Height: height}, Filter: media.Lanczos}
}

// Placeholder passes a video as text, because the published template drops video parts.
func (v *vision) Placeholder(video bool) (hf.Content, string) {
	if video {
		return hf.Content{Type: "text", Text: imageToken}, imageToken
	}
	return hf.Content{Type: "image"}, imageToken
}

// WriteVideo uses the input format that the model was trained on, which no file of the checkpoint holds.
func (v *vision) WriteVideo(p *local.Prompt, clip *media.Clip, label models.Labeller) {
	length := int(clip.Duration / time.Second)
	p.Text(fmt.Sprintf("You are provided the following series of %s frames from a %s [H:MM:SS] video.\n", inWords(len(clip.Frames)), clock(length)))
	for _, frame := range clip.Frames {
		if second := int(max(frame.Time, 0) / time.Second); label == nil {
			p.Text(fmt.Sprintf("\nFrame from %02d:%02d:", second/60, second%60))
		} else {
			p.Text("\n" + label(frame, frame))
		}
		v.WriteFrame(p, frame.Picture)
	}
	p.Text("\n\n")
}

func (v *vision) WriteFrame(p *local.Prompt, picture *media.Picture) {
	v.writeTile(p, wholeToken, picture)
	p.Text(borderToken)
}

func (v *vision) writeTile(p *local.Prompt, label string, picture *media.Picture) {
	side := v.side() / v.ScaleFactor
	p.Text(borderToken + label)
	p.Pictures(imageToken, []local.Unit{{picture}}, side*side, nil)
}

// WriteImage gives a still image as a grid of tiles, and then whole.
func (v *vision) WriteImage(p *local.Prompt, picture *media.Picture) error {
	tile := v.Encoder.ImageSize
	whole := lanczos(tile, tile)
	fitted := v.fit(picture.Size)
	columns, rows := (fitted.Width+tile-1)/tile, (fitted.Height+tile-1)/tile
	pictures := p.Derive(picture, func() (pictures []*media.Picture) {
		large := media.Resize(picture, fitted)
		if v.processor.SplitImages && columns*rows > 1 {
			large = media.Resize(large, lanczos(columns*tile, rows*tile))
			pictures = media.Tiles(large, whole.Size)
		}
		return append(pictures, media.Resize(large, whole))
	})
	tiles := pictures[:len(pictures)-1]
	for i, t := range tiles {
		v.writeTile(p, fmt.Sprintf("<row_%d_col_%d>", i/columns+1, i%columns+1), t)
		if (i+1)%columns == 0 {
			p.Text("\n")
		}
	}
	if len(tiles) > 0 {
		p.Text("\n")
	}
	v.WriteFrame(p, pictures[len(tiles)])
	return nil
}

// fit scales an image's longer side to the processor's size, and makes the shorter one even.
func (v *vision) fit(s media.Size) media.Format {
	long, aspect := min(v.processor.Size.Longest, 4096), float64(s.Width)/float64(s.Height)
	even := func(x float64) int { return max(1, int(x)+int(x)%2) }
	if s.Width >= s.Height {
		return lanczos(long, even(float64(long)/aspect))
	}
	return lanczos(even(float64(long)*aspect), long)
}

// clock writes seconds as Python writes a timedelta.
func clock(seconds int) string {
	text := fmt.Sprintf("%d:%02d:%02d", seconds/3600%24, seconds/60%60, seconds%60)
	switch days := seconds / 86400; days {
	case 0:
		return text
	case 1:
		return "1 day, " + text
	default:
		return fmt.Sprintf("%d days, %s", days, text)
	}
}

// inWords spells a number below a million as Python's num2words does.
func inWords(n int) string {
	units := [...]string{
		"zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
		"eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
	}
	tens := [...]string{2: "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"}
	var head, link string
	var rest int
	switch {
	case n < 20:
		return units[n]
	case n < 100:
		head, link, rest = tens[n/10], "-", n%10
	case n < 1000:
		head, link, rest = units[n/100]+" hundred", " and ", n%100
	case n%1000 < 100:
		head, link, rest = inWords(n/1000)+" thousand", " and ", n%1000
	default:
		head, link, rest = inWords(n/1000)+" thousand", ", ", n%1000
	}
	if rest == 0 {
		return head
	}
	return head + link + inWords(rest)
}
