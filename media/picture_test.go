package media

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"testing"
	"time"

	"github.com/disintegration/imaging"
)

func load(t *testing.T, name string) *Picture {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	img, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return FromImage(imaging.Clone(img))
}

// The expected pictures are Pillow 13.0's Image.resize of noise.png.
func TestResizeMatchesPillow(t *testing.T) {
	noise := load(t, "noise.png")
	for _, filter := range []Filter{Bilinear, Bicubic, Lanczos} {
		for _, size := range []Size{{17, 13}, {57, 41}} {
			got, want := Resize(noise, Format{size, filter}), load(t, fmt.Sprintf("pillow-%s-%v.png", filter, size))
			differing := 0
			for i := range want.RGB {
				if d := int(got.RGB[i]) - int(want.RGB[i]); d < -1 || d > 1 {
					t.Fatalf("%s to %v: value %d is off by %d", filter, size, i, d)
				} else if d != 0 {
					differing++
				}
			}
			if got.Size != size || differing > len(want.RGB)/50 {
				t.Errorf("%s to %v: got %v, with %d values off by one", filter, size, got.Size, differing)
			}
		}
	}
	if Resize(noise, Format{}) != noise || Resize(noise, Format{noise.Size, Lanczos}) != noise {
		t.Error("a picture of the right size was copied")
	}
}

func TestClock(t *testing.T) {
	for at, want := range map[time.Duration]string{0: "00:00.000", 59_999_600 * time.Microsecond: "01:00.000", 36_061_500 * time.Millisecond: "10:01:01.500"} {
		if got := Clock(at); got != want {
			t.Errorf("%v: got %s, want %s", at, got, want)
		}
	}
}

func flat(size Size, level byte) *Picture {
	return &Picture{size, bytes.Repeat([]byte{level}, 3*size.Width*size.Height)}
}

func TestOverlayDrawsOnACopyInTheCorner(t *testing.T) {
	grey := flat(Size{320, 180}, 128)
	for corner, want := range map[Corner]image.Point{"": {0, 179}, "bottom-right": {319, 179}, "top-left": {0, 0}, "top-right": {319, 0}} {
		drawn, err := Stamp{Corner: corner, Colour: color.NRGBA{255, 255, 0, 255}}.Overlay(grey, "00:01.000")
		if err != nil || !bytes.Contains(drawn.RGB, []byte{255, 255, 0}) || bytes.Count(grey.RGB, []byte{128}) != len(grey.RGB) {
			t.Fatalf("%s: want yellow text on a copy (%v)", corner, err)
		}
		for _, at := range []image.Point{{0, 0}, {319, 0}, {0, 179}, {319, 179}, {160, 90}} {
			if covered := drawn.RGB[3*(320*at.Y+at.X)] == 0; covered != (at == want) {
				t.Errorf("%s: %v is covered: %v", corner, at, covered)
			}
		}
	}
	untouched := func(s Stamp, text string) int {
		drawn, _ := s.Overlay(grey, text)
		return bytes.Count(drawn.RGB, []byte{128})
	}
	if untouched(Stamp{Percent: 20}, "1 s") >= untouched(Stamp{}, "1 s") {
		t.Error("larger letters cover no more")
	}
	if _, err := (Stamp{}).Overlay(flat(Size{30, 20}, 128), "00:01.000"); err == nil {
		t.Error("a time was cut off")
	}
}

func TestContactSheetShowsEveryFrameInOrder(t *testing.T) {
	for _, size := range []Size{{320, 180}, {180, 320}, {2, 2}} {
		var frames []Frame
		for i := range 11 {
			frames = append(frames, Frame{Picture: flat(size, byte(20+10*i))})
		}
		sheet, previous := ContactSheet(frames), -1
		for i, frame := range frames {
			at := bytes.Index(sheet.RGB, bytes.Repeat(frame.RGB[:1], 3*160))
			if at <= previous {
				t.Fatalf("%v: frame %d is missing or out of place", size, i)
			}
			previous = at
		}
	}
}
