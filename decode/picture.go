package decode

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/asticode/go-astiav"

	"framewise/media"
)

// converter turns decoded frames into pictures.
type converter struct {
	toPlanar, toRGB     scaler
	loaded, planar, rgb *astiav.Frame
}

func newConverter() converter {
	return converter{newScaler(), newScaler(), astiav.AllocFrame(), astiav.AllocFrame(), astiav.AllocFrame()}
}

func (c converter) free() {
	c.toPlanar.free()
	c.toRGB.free()
	c.loaded.Free()
	c.planar.Free()
	c.rgb.Free()
}

// picture converts a frame whose format, if the CPU had decoded it, would be software.
func (c converter) picture(frame *astiav.Frame, software astiav.PixelFormat) (*media.Picture, error) {
	if frame.PixelFormat() != astiav.PixelFormatCuda {
		return c.packed(frame)
	}
	defer c.loaded.Unref()
	if err := download(c.loaded, frame); err != nil {
		return nil, err
	}
	return c.packedAs(c.loaded, software)
}

// packedAs first rearranges a frame, without loss. NVDEC interleaves the chroma planes, and FFmpeg
// converts that layout by another method, whose pixels would differ from the CPU's.
func (c converter) packedAs(frame *astiav.Frame, layout astiav.PixelFormat) (*media.Picture, error) {
	defer c.planar.Unref()
	if err := c.toPlanar.convert(c.planar, frame, layout); err != nil {
		return nil, err
	}
	return c.packed(c.planar)
}

func (c converter) packed(frame *astiav.Frame) (*media.Picture, error) {
	defer c.rgb.Unref()
	if err := c.toRGB.convert(c.rgb, frame, astiav.PixelFormatRgb24); err != nil {
		return nil, err
	}
	return copyOut(c.rgb)
}

func copyOut(rgb *astiav.Frame) (*media.Picture, error) {
	size := media.Size{Width: rgb.Width(), Height: rgb.Height()}
	picture := &media.Picture{Size: size, RGB: make([]byte, 3*size.Width*size.Height)}
	_, err := rgb.ImageCopyToBuffer(picture.RGB, 1)
	return picture, err
}

// shrinker turns decoded frames into thumbnails, at a cost that hardly depends on their size.
type shrinker struct {
	scaler
	size media.Size
	rgb  *astiav.Frame
}

func newShrinker(size media.Size) shrinker {
	return shrinker{newPointScaler(), size, astiav.AllocFrame()}
}

func (s shrinker) free() {
	s.scaler.free()
	s.rgb.Free()
}

func (s shrinker) picture(frame *astiav.Frame) (*media.Picture, error) {
	defer s.rgb.Unref()
	if err := s.scale(s.rgb, frame, astiav.PixelFormatRgb24, s.size.Width, s.size.Height); err != nil {
		return nil, fmt.Errorf("cannot convert its frames to RGB: %w", err)
	}
	return copyOut(s.rgb)
}

// displaySize stretches the width to make pixels square, and then turns the size.
func (v *video) displaySize(stored media.Size, aspect astiav.Rational) media.Size {
	if v.aspect.Num() > 0 {
		aspect = v.aspect
	}
	if aspect.Num() > 0 && aspect.Den() > 0 {
		stored.Width = max(1, int(math.Round(float64(stored.Width)*aspect.Float64())))
	}
	return v.orientation.turn(stored)
}

// orientation is one of the eight ways to turn and mirror a picture: swap the axes, then flip each.
type orientation struct{ swap, flipX, flipY bool }

// orientationOf rounds a display matrix to the nearest quarter turn. The matrix takes a stored
// point (x, y) to (ax + cy, bx + dy) on the screen.
func orientationOf(matrix []byte) orientation {
	element := func(i int) float64 { return float64(int32(binary.NativeEndian.Uint32(matrix[4*i:]))) }
	a, b, c, d := element(0), element(1), element(3), element(4)
	if math.Abs(b)+math.Abs(c) > math.Abs(a)+math.Abs(d) {
		return orientation{true, c < 0, b < 0}
	}
	return orientation{false, a < 0, d < 0}
}

func (o orientation) turn(size media.Size) media.Size {
	if o.swap {
		return media.Size{Width: size.Height, Height: size.Width}
	}
	return size
}

func (o orientation) apply(p *media.Picture) *media.Picture {
	if o == (orientation{}) {
		return p
	}
	turned := &media.Picture{Size: o.turn(p.Size), RGB: make([]byte, 0, len(p.RGB))}
	corner, right, down := 0, 3, 3*p.Width // in p, of the turned picture's top left and its steps
	if o.swap {
		right, down = down, right
	}
	if o.flipX {
		corner, right = corner+right*(turned.Width-1), -right
	}
	if o.flipY {
		corner, down = corner+down*(turned.Height-1), -down
	}
	for y := range turned.Height {
		for x := range turned.Width {
			pixel := p.RGB[corner+y*down+x*right:]
			turned.RGB = append(turned.RGB, pixel[0], pixel[1], pixel[2])
		}
	}
	return turned
}
