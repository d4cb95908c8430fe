package nn

import (
	"cmp"
	"fmt"
	"slices"

	"framewise/models/hf"
)

// The files that say how pictures are prepared.
const (
	ImageProcessor = "preprocessor_config.json"
	VideoProcessor = "video_preprocessor_config.json"
)

// Resampling filters, as those files number them.
const (
	Lanczos = 1
	Bicubic = 3
)

// Pixels says how each colour's bytes become a tower's numbers.
type Pixels struct{ scale, shift [3]float32 }

// ReadPixels reads a processor's file, and refuses one that does not resize with the given filter.
func ReadPixels(checkpoint *hf.Checkpoint, file string, filter int) (p Pixels, err error) {
	c := struct {
		Mean   []float64 `json:"image_mean"`
		Std    []float64 `json:"image_std"`
		Factor float64   `json:"rescale_factor"`
	}{Factor: 1.0 / 255}
	fixed := Fixed{"do_resize": true, "do_rescale": true, "do_normalize": true, "resample": filter}
	if err := cmp.Or(checkpoint.ReadJSON(file, &c), fixed.Check(checkpoint, file)); err != nil {
		return p, err
	}
	if len(c.Mean) != 3 || len(c.Std) != 3 || min(slices.Min(c.Std), c.Factor) <= 0 {
		return p, fmt.Errorf("%s: image_mean and image_std need three numbers each, and image_std and rescale_factor must be above 0", file)
	}
	for i := range 3 {
		p.scale[i], p.shift[i] = float32(c.Factor/c.Std[i]), float32(-c.Mean[i]/c.Std[i])
	}
	return p, nil
}

// CheckVideo refuses a video processor's file that prepares pixels otherwise than p does.
func (p Pixels) CheckVideo(checkpoint *hf.Checkpoint, file string, filter int) error {
	video, err := ReadPixels(checkpoint, file, filter)
	if err == nil && video != p {
		err = fmt.Errorf("%s: image_mean, image_std or rescale_factor differs from that for images, which is not supported", file)
	}
	return err
}
