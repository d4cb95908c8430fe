package media

import (
	"bytes"
	"errors"
	"image"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzImage(f *testing.F) {
	var asPNG, asJPEG bytes.Buffer
	picture := image.NewNRGBA(image.Rect(0, 0, 3, 2))
	if err := errors.Join(png.Encode(&asPNG, picture), jpeg.Encode(&asJPEG, picture, nil)); err != nil {
		f.Fatal(err)
	}
	f.Add(asPNG.Bytes())
	f.Add(asJPEG.Bytes())
	path := filepath.Join(f.TempDir(), "image")
	f.Fuzz(func(t *testing.T, data []byte) {
		if config, _, _ := image.DecodeConfig(bytes.NewReader(data)); config.Width*config.Height > 1<<20 {
			return // valid, but slow
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if p, err := LoadImage(path); err != nil && !strings.Contains(err.Error(), path) || err == nil && len(p.RGB) != 3*p.Width*p.Height {
			t.Errorf("a picture of the wrong size, or an error without the file: %v", err)
		}
	})
}
