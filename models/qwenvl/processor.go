package qwenvl

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"time"

	"framewise/infer"
	"framewise/media"
	"framewise/models"
	"framewise/models/hf"
	"framewise/models/local"
	"framewise/models/nn"
)

// markers are the tokens around pictures, and those that stand for their features.
type markers struct{ start, end, imageToken, videoToken string }

var plainMarkers = markers{"<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"}

// geometry is the part of vision_config that says how pictures are cut up.
type geometry struct {
	Patch    int `json:"patch_size"`
	Merge    int `json:"spatial_merge_size"`
	Temporal int `json:"temporal_patch_size"`
}

// processorConfig is preprocessor_config.json or video_preprocessor_config.json.
type processorConfig struct {
	Size struct {
		Least int `json:"shortest_edge"`
		Most  int `json:"longest_edge"`
	} `json:"size"` // areas, whatever their names say
	MinPixels int `json:"min_pixels"`
	MaxPixels int `json:"max_pixels"`
}

// area is a range of pixel counts.
type area struct{ least, most float64 }

// processor sizes pictures and writes them into prompts.
type processor struct {
	geometry
	markers
	pixels       nn.Pixels
	image, video area
	wholeVideo   bool // the video's area is for all its frames together
}

func readProcessor(checkpoint *hf.Checkpoint, g geometry, videoFile string, wholeVideo bool) (p processor, err error) {
	p = processor{geometry: g, markers: plainMarkers, wholeVideo: wholeVideo}
	if p.pixels, err = nn.ReadPixels(checkpoint, nn.ImageProcessor, nn.Bicubic); err != nil {
		return p, err
	}
	if p.image, err = g.readArea(checkpoint, nn.ImageProcessor, false); err != nil {
		return p, err
	}
	p.video, err = g.readArea(checkpoint, videoFile, wholeVideo)
	return p, cmp.Or(err, p.pixels.CheckVideo(checkpoint, videoFile, nn.Bicubic))
}

// readFrameProcessor reads one with a budget for each frame. Videos may have no file of their own.
func readFrameProcessor(checkpoint *hf.Checkpoint, g geometry) (processor, error) {
	p, err := readProcessor(checkpoint, g, nn.VideoProcessor, false)
	if errors.Is(err, fs.ErrNotExist) {
		return readProcessor(checkpoint, g, nn.ImageProcessor, false)
	}
	return p, err
}

func (g geometry) readArea(checkpoint *hf.Checkpoint, file string, wholeVideo bool) (area, error) {
	var c processorConfig
	fixed := nn.Fixed{"patch_size": g.Patch, "merge_size": g.Merge, "temporal_patch_size": g.Temporal, "cap_pixels_per_frame": false}
	if err := cmp.Or(checkpoint.ReadJSON(file, &c), fixed.Check(checkpoint, file)); err != nil {
		return area{}, err
	}
	if wholeVideo {
		c.MinPixels, c.MaxPixels = 0, 0 // Training scripts leave these behind, but the reference reads only the size.
	}
	a := area{float64(cmp.Or(c.MinPixels, c.Size.Least)), float64(cmp.Or(c.MaxPixels, c.Size.Most))}
	if a.least < 1 || a.most < 1 || a.least > media.MaxPixels/2 {
		return a, fmt.Errorf("%s: a size from %.0f to %.0f pixels is out of range", file, a.least, a.most)
	}
	return a, nil
}

// block is the side in pixels of what becomes one token.
func (g geometry) block() int { return g.Patch * g.Merge }

func (p processor) FrameFormat(source media.Size, count int, framing models.Framing) (media.Format, error) {
	if framing.MaxPixels != 0 && framing.MaxPixels < p.block()*p.block() {
		return media.Format{}, fmt.Errorf("--max-pixels must be at least %d, the pixels of one token", p.block()*p.block())
	}
	budget := p.video
	if framing.FramesAs == models.AsImages {
		budget = p.image
	} else if p.wholeVideo {
		frames := float64(count + count%2)
		budget = area{p.video.least / frames, p.video.most / frames}
		if short := float64(min(source.Width, source.Height)); short < float64(p.block()) {
			scale := float64(p.block()) / short
			source = media.Size{Width: int(float64(source.Width) * scale), Height: int(float64(source.Height) * scale)}
		}
	}
	if most := float64(framing.MaxPixels); most > 0 {
		budget = area{min(budget.least, most), most}
	}
	return p.fit(source, budget)
}

// fit rounds a size to whole blocks, and scales it into a range of areas.
func (p processor) fit(s media.Size, a area) (media.Format, error) {
	const mostElongated = 200
	if max(s.Width, s.Height) > mostElongated*min(s.Width, s.Height) {
		return media.Format{}, fmt.Errorf("a picture of %v is more than %d times as long as it is wide", s, mostElongated)
	}
	w, h, block := float64(s.Width), float64(s.Height), float64(p.block())
	blocks := func(side float64) float64 { return math.RoundToEven(side / block) }
	switch pixels := blocks(w) * blocks(h) * block * block; {
	case pixels > a.most:
		shrink := math.Sqrt(h * w / a.most)
		blocks = func(side float64) float64 { return math.Floor(side / shrink / block) }
	case pixels < a.least:
		grow := math.Sqrt(a.least / (h * w))
		blocks = func(side float64) float64 { return math.Ceil(side * grow / block) }
	}
	size := media.Size{Width: int(max(1, blocks(w)) * block), Height: int(max(1, blocks(h)) * block)}
	return media.Format{Size: size, Filter: media.Bicubic}, nil
}

func (p processor) Placeholder(video bool) (hf.Content, string) {
	if video {
		return hf.Content{Type: "video"}, p.start + p.videoToken + p.end
	}
	return hf.Content{Type: "image"}, p.start + p.imageToken + p.end
}

// WriteFrame fills the tower's pair with the same picture twice.
func (p processor) WriteFrame(prompt *local.Prompt, picture *media.Picture) {
	p.write(prompt, p.imageToken, []local.Unit{{picture, picture}}, []float32{0})
}

func (p processor) WriteImage(prompt *local.Prompt, picture *media.Picture) error {
	format, err := p.fit(picture.Size, p.image)
	if err == nil {
		p.WriteFrame(prompt, prompt.Derive(picture, func() []*media.Picture { return []*media.Picture{media.Resize(picture, format)} })[0])
	}
	return err
}

func (p processor) write(prompt *local.Prompt, token string, units []local.Unit, ticks []float32) {
	prompt.Text(p.start)
	prompt.Place(p.tokens(prompt, token, units, ticks))
	prompt.Text(p.end)
}

// tokens returns those of units of one size. They are placed by row and column, and in time by ticks.
func (p processor) tokens(prompt *local.Prompt, token string, units []local.Unit, ticks []float32) []infer.Token {
	columns, rows := units[0][0].Width/p.block(), units[0][0].Height/p.block()
	return prompt.PictureTokens(token, units, columns*rows, func(unit, row int) [3]float32 {
		return [3]float32{ticks[unit], float32(row / columns), float32(row % columns)}
	})
}

// timedPairs returns a clip's pairs, each with the time from origin to its first frame in ticks, which may be rounded down.
func timedPairs(clip *media.Clip, origin time.Duration, ticksPerSecond float64, whole bool) (units []local.Unit, ticks []float32) {
	for first, second := range pairs(clip) {
		tick := (first.Time - origin).Seconds() * ticksPerSecond
		if whole {
			// Times are rounded to nanoseconds, which must not take one just below a whole tick.
			tick = math.Floor(tick + time.Microsecond.Seconds()*ticksPerSecond)
		}
		units, ticks = append(units, local.Unit{first.Picture, second.Picture}), append(ticks, float32(tick))
	}
	return units, ticks
}

// writePairs gives each pair of frames as a picture of its own, after its label. No position holds a time.
func (p processor) writePairs(prompt *local.Prompt, clip *media.Clip, label models.Labeller) {
	for first, second := range pairs(clip) {
		prompt.Text(label(first, second))
		p.write(prompt, p.videoToken, []local.Unit{{first.Picture, second.Picture}}, []float32{0})
	}
}

// pairs yields a clip's frames two by two. An odd last frame is paired with itself.
func pairs(clip *media.Clip) iter.Seq2[media.Frame, media.Frame] {
	return func(yield func(media.Frame, media.Frame) bool) {
		for i := 0; i < len(clip.Frames); i += 2 {
			if !yield(clip.Frames[i], clip.Frames[min(i+1, len(clip.Frames)-1)]) {
				return
			}
		}
	}
}
