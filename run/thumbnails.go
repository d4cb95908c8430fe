package run

import (
	"fmt"
	"math"

	"framewise/media"
	"framewise/media/turbojpeg"
)

const thumbnailsFolder = "thumbnails"

// At this size, a time that is drawn on a frame has letters 9 pixels high.
const (
	thumbnailShortSide = 128
	thumbnailLongSide  = 384
	thumbnailQuality   = 65
)

// saveThumbnails writes pictures of one size as a JPEG sheet, and returns its name in the run folder. The sheet
// is filled in reading order, and its columns are the square root of the count, rounded up. No pictures give no name.
func saveThumbnails(dir string, pictures []*media.Picture) (name string, err error) {
	if len(pictures) == 0 || len(pictures[0].RGB) == 0 {
		return "", nil
	}
	sheet, err := turbojpeg.Encode(sheetOf(pictures), thumbnailQuality)
	if err != nil {
		return "", err
	}
	name = fmt.Sprintf("%s/%s.jpg", thumbnailsFolder, contentName(sheet))
	return name, writeStored(dir, name, sheet)
}

func sheetOf(pictures []*media.Picture) *media.Picture {
	width, height := float64(pictures[0].Width), float64(pictures[0].Height)
	scale := min(1, thumbnailShortSide/min(width, height), thumbnailLongSide/max(width, height))
	cell := media.Size{Width: max(1, int(math.Round(scale*width))), Height: max(1, int(math.Round(scale*height)))}
	columns := int(math.Ceil(math.Sqrt(float64(len(pictures)))))
	size := media.Size{Width: columns * cell.Width, Height: (len(pictures) + columns - 1) / columns * cell.Height}
	sheet := &media.Picture{Size: size, RGB: make([]byte, 3*size.Width*size.Height)}
	for i, picture := range pictures {
		shrink(sheet.RGB[3*(i/columns*cell.Height*size.Width+i%columns*cell.Width):], 3*size.Width, cell, picture)
	}
	return sheet
}

// shrink averages four pixels from the area of each new one, so that its cost does not grow with the picture.
func shrink(to []byte, stride int, cell media.Size, p *media.Picture) {
	taps := func(i, from, to int) (int, int) { return (4*i + 1) * from / (4 * to), (4*i + 3) * from / (4 * to) }
	columns := make([][2]int, cell.Width)
	for x := range columns {
		left, right := taps(x, p.Width, cell.Width)
		columns[x] = [2]int{3 * left, 3 * right}
	}
	spread := func(row []byte, at int) uint32 {
		rgb := row[at : at+3 : at+3]
		return uint32(rgb[0]) | uint32(rgb[1])<<10 | uint32(rgb[2])<<20
	}
	for y := range cell.Height {
		top, bottom := taps(y, p.Height, cell.Height)
		upper, lower, row := p.RGB[3*top*p.Width:], p.RGB[3*bottom*p.Width:], to[y*stride:]
		for x, at := range columns {
			sum := spread(upper, at[0]) + spread(upper, at[1]) + spread(lower, at[0]) + spread(lower, at[1])
			rgb := row[3*x : 3*x+3 : 3*x+3]
			rgb[0], rgb[1], rgb[2] = byte(sum>>2), byte(sum>>12), byte(sum>>22)
		}
	}
}
