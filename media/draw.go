package media

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"
	"strings"
	"sync"
	"time"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomonobold"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// Clock writes a time as H:MM:SS.mmm, without the hours if there are none.
func Clock(t time.Duration) string {
	ms := t.Round(time.Millisecond).Milliseconds()
	clock := fmt.Sprintf("%02d:%02d.%03d", ms/60_000%60, ms/1000%60, ms%1000)
	if hours := ms / 3_600_000; hours > 0 {
		return fmt.Sprintf("%d:%s", hours, clock)
	}
	return clock
}

// The font is embedded, so that drawn text is the same on every machine.
var labelFont = sync.OnceValue(func() *opentype.Font {
	parsed, err := opentype.Parse(gomonobold.TTF)
	if err != nil {
		panic(err)
	}
	return parsed
})

// Corner is a corner of a picture: top or bottom, a dash, and left or right.
type Corner string

// Stamp is how a line of text is drawn. Its zero value is white on black, at the bottom left.
type Stamp struct {
	Percent float64 // the height of the letters, as a share of the picture's shorter side
	Corner  Corner
	Colour  color.NRGBA
}

// DefaultStampPercent is the Percent of a Stamp that has none.
const DefaultStampPercent = 7

// label draws text on black, or on white if the text is dark.
func (s Stamp) label(text string, on Size) *Picture {
	const leastLegible = 12
	height := max(leastLegible, int(float64(min(on.Width, on.Height))*cmp.Or(s.Percent, DefaultStampPercent)/100))
	ink, ground := cmp.Or(s.Colour, color.NRGBA{255, 255, 255, 255}), image.Black
	if color.GrayModel.Convert(ink).(color.Gray).Y < 128 {
		ground = image.White
	}
	face, _ := opentype.NewFace(labelFont(), &opentype.FaceOptions{Size: float64(height), DPI: 72}) // it has no failure
	defer face.Close()
	margin, metrics := height/4, face.Metrics()
	img := image.NewNRGBA(image.Rect(0, 0, font.MeasureString(face, text).Ceil()+2*margin, metrics.Height.Ceil()))
	draw.Draw(img, img.Rect, ground, image.Point{}, draw.Src)
	drawer := font.Drawer{Dst: img, Src: image.NewUniform(ink), Face: face, Dot: fixed.Point26_6{X: fixed.I(margin), Y: metrics.Ascent}}
	drawer.DrawString(text)
	return FromImage(img)
}

func blank(size Size) *Picture {
	return &Picture{Size: size, RGB: make([]byte, 3*size.Width*size.Height)}
}

// paste copies src to a place in dst, which is still being built, and cuts off what does not fit.
func paste(dst, src *Picture, x, y int) {
	width := min(src.Width, dst.Width-x)
	for row := range min(src.Height, dst.Height-y) {
		copy(dst.RGB[3*((y+row)*dst.Width+x):], src.RGB[3*row*src.Width:][:3*width])
	}
}

// Overlay returns a copy of p with a line of text in a corner. It refuses to cut the text off.
func (s Stamp) Overlay(p *Picture, text string) (*Picture, error) {
	drawn, box := blank(p.Size), s.label(text, p.Size)
	x, y := p.Width-box.Width, p.Height-box.Height
	if x < 0 || y < 0 {
		return nil, fmt.Errorf("%q takes %v pixels, and does not fit on a frame of %v", text, box.Size, p.Size)
	}
	if !strings.HasSuffix(string(s.Corner), "right") {
		x = 0
	}
	if strings.HasPrefix(string(s.Corner), "top") {
		y = 0
	}
	paste(drawn, p, 0, 0)
	paste(drawn, box, x, y)
	return drawn, nil
}

// ContactSheet lays out at least one frame in a grid, in reading order, each with its time below it.
func ContactSheet(frames []Frame) *Picture {
	const sheetWidth, narrowest, gap = 2048, 160, 4
	first := frames[0].Size
	// Aim at a sheet of 16:9.
	columns := int(math.Ceil(math.Sqrt(float64(len(frames)*16*first.Height) / float64(9*first.Width))))
	columns = min(columns, len(frames))
	cell := Size{Width: max(narrowest, min(first.Width, sheetWidth/columns))}
	cell.Height = min(max(1, cell.Width*first.Height/first.Width), 4*cell.Width)
	step := Size{cell.Width + gap, cell.Height + Stamp{}.label("", cell).Height + gap}
	sheet := blank(Size{columns*step.Width + gap, (len(frames)+columns-1)/columns*step.Height + gap})
	for i, frame := range frames {
		x, y := gap+i%columns*step.Width, gap+i/columns*step.Height
		paste(sheet, Resize(frame.Picture, Format{Size: cell}), x, y)
		paste(sheet, Stamp{}.label(Clock(frame.Time), cell), x, y+cell.Height)
	}
	return sheet
}
