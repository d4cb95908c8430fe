package describe

import (
	"math"
	"slices"
	"time"

	"framewise/media"
)

const (
	// A thumbnail is compared in cells, each the mean of a square of pixels, and by its colours.
	cellsAcross, cellsDown, cellSide = 16, 9, 4
	thumbnailPixels                  = cellsAcross * cellsDown * cellSide * cellSide
	colourBits                       = 3

	// flash is the longest interruption after which a shot can go on, and so the shortest shot.
	flash       = 340 * time.Millisecond
	flashFrames = 24 // at most, whatever the frame rate
	// A change is compared with those within nearby of it: of at least and at most so many frames on each side.
	nearby                  = 400 * time.Millisecond
	leastNearby, mostNearby = 4, 32
	// outliers is how many of those may be cuts themselves.
	outliers = 2
)

// ThumbnailSize is the size of the frames that a Detector takes.
func ThumbnailSize() media.Size {
	return media.Size{Width: cellsAcross * cellSide, Height: cellsDown * cellSide}
}

// Detector finds hard cuts. It keeps only the last frames.
//
// The change at a frame is the least difference between an earlier frame and this or a later one, up to a
// flash apart. A flash therefore changes little. A cut is a change that stands out from those nearby,
// which motion and fades do not.
type Detector struct {
	recent []*look
	judged int // of recent
	cuts   []time.Duration
}

// look is what a Detector keeps of a frame.
type look struct {
	time    time.Duration
	cells   [3 * cellsAcross * cellsDown]int16
	colours [1 << (3 * colourBits)]int16

	change difference
	gap    int // how many frames apart the pair is that gave the change
}

// difference is in levels of 255. Motion moves layout and leaves colours, so overall weighs both.
type difference struct{ layout, overall float64 }

func lookOf(frame media.Frame) *look {
	l := &look{time: frame.Time}
	const drop = 8 - colourBits
	for i := range thumbnailPixels {
		x, y := i%(cellsAcross*cellSide), i/(cellsAcross*cellSide)
		r, g, b := int16(frame.RGB[3*i]), int16(frame.RGB[3*i+1]), int16(frame.RGB[3*i+2])
		cell := l.cells[3*(y/cellSide*cellsAcross+x/cellSide):]
		cell[0], cell[1], cell[2] = cell[0]+r, cell[1]+g, cell[2]+b
		l.colours[r>>drop<<(2*colourBits)|g>>drop<<colourBits|b>>drop]++
	}
	return l
}

func (l *look) minus(other *look) difference {
	layout := distance(l.cells[:], other.cells[:]) / (3 * thumbnailPixels)
	recoloured := 100 * distance(l.colours[:], other.colours[:]) / (2 * thumbnailPixels) // percent of the pixels
	return difference{layout, max(math.Sqrt(layout*recoloured), layout/2)}
}

func distance(a, b []int16) float64 {
	var sum int32
	for i, x := range a {
		d := int32(x - b[i])
		sum += max(d, -d)
	}
	return float64(sum)
}

// Add takes the next frame.
func (d *Detector) Add(frame media.Frame) {
	l, last := lookOf(frame), len(d.recent)
	if l.change = (difference{math.Inf(1), math.Inf(1)}); last == 0 {
		d.judged = 1
	}
	d.recent = append(d.recent, l)
	least, gap := l.change, 0
	for i := max(0, last-flashFrames); i < last; i++ {
		if i < last-1 && l.time-d.recent[i].time > flash {
			continue
		}
		pair := l.minus(d.recent[i])
		if least.layout = min(least.layout, pair.layout); pair.overall <= least.overall {
			least.overall, gap = pair.overall, last-i
		}
		next := d.recent[i+1]
		if next.change.layout = min(next.change.layout, least.layout); least.overall < next.change.overall {
			next.change.overall, next.gap = least.overall, gap
		}
	}
	const reach = mostNearby + 2*flashFrames
	d.judgeUpTo(last - reach)
	if d.judged > 2*reach {
		d.recent, d.judged = slices.Delete(d.recent, 0, reach), d.judged-reach
	}
}

func (d *Detector) judgeUpTo(end int) {
	for ; d.judged < end; d.judged++ {
		at := d.recent[d.judged].time
		if (len(d.cuts) == 0 || at-d.cuts[len(d.cuts)-1] > flash) && d.standsOut(d.judged) && !d.isFlashInMotion(d.judged) {
			d.cuts = append(d.cuts, at)
		}
	}
}

func (d *Detector) standsOut(i int) bool {
	// A slow fade of a flat picture changes all its colours at once, so the layout must agree.
	exceeds := func(change, usual difference) bool {
		return change.overall > 1.25*usual.overall+6.5 && change.layout > 1.1*usual.layout+5
	}
	l := d.recent[i]
	if !exceeds(l.change, difference{}) {
		return false
	}
	// At either end of the video, more is taken from the other side.
	middle := min(max(l.time, d.recent[0].time+nearby), d.recent[len(d.recent)-1].time-nearby)
	var layouts, overalls []float64
	for j := max(1, i-mostNearby); j < min(len(d.recent), i+mostNearby+1); j++ {
		if other := d.recent[j]; j != i && (max(i-j, j-i) <= leastNearby || (other.time-middle).Abs() <= nearby) {
			layouts, overalls = append(layouts, other.change.layout), append(overalls, other.change.overall)
		}
	}
	usual := func(changes []float64) float64 {
		if len(changes) <= outliers {
			return 0
		}
		slices.Sort(changes)
		return changes[len(changes)-1-outliers]
	}
	return exceeds(l.change, difference{usual(layouts), usual(overalls)})
}

// isFlashInMotion says whether the change at frame i is only what moved while a flash hid the picture.
func (d *Detector) isFlashInMotion(i int) bool {
	l := d.recent[i]
	if l.change.overall > 0.6*l.minus(d.recent[i-1]).overall {
		return false
	}
	at := func(j int) *look { return d.recent[min(max(j, 0), len(d.recent)-1)] }
	before, after := at(i-l.gap).minus(at(i-2*l.gap)), at(i+l.gap).minus(at(i+2*l.gap))
	return l.change.overall < 2*max(before.overall, after.overall)
}

// Shots ends the video, and returns its shots. They cover it from 0 to its duration.
func (d *Detector) Shots(duration time.Duration) Shots {
	var shots []Span
	d.judgeUpTo(len(d.recent))
	start := time.Duration(0)
	for _, cut := range d.cuts {
		if cut > start && cut < duration {
			shots, start = append(shots, Span{Time(start), Time(cut)}), cut
		}
	}
	return Shots{Time(duration), append(shots, Span{Time(start), Time(duration)})}
}
