package media

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"os"

	"github.com/disintegration/imaging"
	_ "golang.org/x/image/webp" // imaging registers the other formats
)

// maxImageBytes is above any photograph within MaxPixels.
const maxImageBytes = 256 << 20

// maxScans bounds a JPEG's passes over the whole picture, each of which can take a few bytes. Encoders write about ten.
const maxScans = 1000

// LoadImage reads a JPEG, PNG or WebP file as a viewer shows it: upright, and on white where it is transparent.
func LoadImage(path string) (*Picture, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxImageBytes) {
		return nil, fmt.Errorf("%s is not an image file of at most %d MiB", path, maxImageBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// Only these formats reach the decoder: imaging can panic on a TIFF.
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || format != "jpeg" && format != "png" && format != "webp" {
		return nil, fmt.Errorf("%s is not a JPEG, PNG or WebP image", path)
	}
	if err := (Size{config.Width, config.Height}).Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if format == "jpeg" && bytes.Count(data, []byte{0xFF, 0xDA}) > maxScans {
		return nil, fmt.Errorf("%s has more than the limit of %d progressive scans: save it again", path, maxScans)
	}
	img, err := imaging.Decode(bytes.NewReader(data), imaging.AutoOrientation(true))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if solid, ok := img.(interface{ Opaque() bool }); !ok || !solid.Opaque() {
		img = imaging.Overlay(imaging.New(img.Bounds().Dx(), img.Bounds().Dy(), color.White), img, image.Point{}, 1)
	}
	return FromImage(imaging.Clone(img)), nil
}
