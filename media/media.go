// Package media defines pictures and clips, and pure operations on them.
package media

import (
	"cmp"
	"fmt"
	"time"
)

// Size is a width and a height in pixels.
type Size struct{ Width, Height int }

func (s Size) String() string { return fmt.Sprintf("%dx%d", s.Width, s.Height) }

// MaxPixels is the limit on a picture's area: twice that of 8K video.
const MaxPixels = 1 << 26

// Validate reports a size that no picture may have.
func (s Size) Validate() error {
	if s.Width < 1 || s.Height < 1 || s.Width > MaxPixels/s.Height {
		return fmt.Errorf("a frame size of %v is out of range: the limit is %d pixels", s, MaxPixels)
	}
	return nil
}

// Picture is packed 8-bit RGB, row by row. It is read-only once built, so its address is its
// identity: a model encodes a picture once for all the requests that point to it.
type Picture struct {
	Size
	RGB []byte
}

// Filter names a resampling filter, as Pillow does.
type Filter string

// The filters that models ask for.
const (
	Bilinear Filter = "bilinear"
	Bicubic  Filter = "bicubic"
	Lanczos  Filter = "lanczos"
)

// Format is the size that pictures are brought to, and how. A zero Size keeps their display size.
type Format struct {
	Size
	Filter Filter
}

// Frame is one picture of a video.
type Frame struct {
	*Picture
	Wanted time.Duration // the time that the sampling rule asked for
	Time   time.Duration // the frame's own presentation time, from the container's start
	// Substitute says that the frame asked for is damaged, and that this is its nearest intact neighbour.
	Substitute bool
}

// ByTime orders frames.
func ByTime(a, b Frame) int { return cmp.Compare(a.Time, b.Time) }

// Clip is the frames sampled from one video, in time order. It is read-only once built.
type Clip struct {
	Frames   []Frame
	Duration time.Duration // of the whole video
	Sound    *Sound        // only if it was asked for, in place of frames

	Asked   int    // how many frames the sampling rule wanted; a short video has fewer
	Source  Size   // the video's display size
	Stream  int    // the index in the file of the stream that the frames come from
	Decoder string // what produced the frames, with the reason if that was a fallback
	Cached  bool   // the frames came from a cache, where Decoder had put them
	Work    Work   // what sampling them cost
}

// Work is the effort spent on a video, stage by stage. Times are summed over threads.
type Work struct {
	Open, Seek, Decode, Convert, Resize time.Duration
	// Decoded counts the frames decoded, kept or not.
	Decoded int
}

// Add adds other to w.
func (w *Work) Add(other Work) {
	w.Open += other.Open
	w.Seek += other.Seek
	w.Decode += other.Decode
	w.Convert += other.Convert
	w.Resize += other.Resize
	w.Decoded += other.Decoded
}
