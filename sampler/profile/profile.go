// Package profile times frame sampling, stage by stage, and says what limits it.
package profile

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"framewise/media"
	"framewise/sampler"
)

// Job is one setting to measure.
type Job struct {
	Sampler sampler.Sampler
	Workers int // the sampler's threads
	Spec    sampler.Spec
	Videos  []string
	Overlay bool // draw each frame's time on it
}

// Pass is the outcome of sampling every video once. Times are in seconds.
type Pass struct {
	Seconds         float64 `json:"seconds"`
	Videos          int     `json:"videos"`
	Frames          int     `json:"frames"`
	VideosPerSecond float64 `json:"videos_per_second"`
	FramesPerSecond float64 `json:"frames_per_second"`
	DecodedPerKept  float64 `json:"decoded_per_kept"`
	Stages          Stages  `json:"stages"`
	PeakMemory      int64   `json:"peak_memory_bytes"`
	// Decoders counts the videos by what decoded them.
	Decoders map[string]int `json:"decoders"`
	// Failed has the error of each video that could not be sampled.
	Failed []string `json:"failed,omitempty"`
}

// Stages is the time in each stage, summed over threads.
type Stages struct {
	Open    float64 `json:"open"`
	Seek    float64 `json:"seek"`
	Decode  float64 `json:"decode"`
	Convert float64 `json:"convert"`
	Resize  float64 `json:"resize"`
	Overlay float64 `json:"overlay"`
}

// Evict asks the kernel to drop the videos from memory, so that the next pass reads them from storage.
func (j Job) Evict() {
	for _, path := range j.Videos {
		if file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0); err == nil {
			_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // only advice
			_ = file.Close()
		}
	}
}

// Measure samples every video once, several at a time as a run does. It fails only if ctx ends.
func (j Job) Measure(ctx context.Context) (Pass, error) {
	var mu sync.Mutex
	var work media.Work
	var drawing time.Duration
	pass := Pass{Decoders: map[string]int{}}

	debug.FreeOSMemory()
	peakMemory := watchMemory()
	start := time.Now()
	var group errgroup.Group
	group.SetLimit(j.Workers + 1)
	for _, path := range j.Videos {
		group.Go(func() error {
			clip, err := sampler.One(ctx, j.Sampler, path, j.Spec)
			var drawn time.Duration
			if err == nil && j.Overlay {
				drawn = drawTimes(clip)
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				pass.Failed = append(pass.Failed, err.Error())
				return ctx.Err()
			}
			work.Add(clip.Work)
			drawing += drawn
			pass.Videos++
			pass.Frames += len(clip.Frames)
			pass.Decoders[clip.Decoder]++
			return nil
		})
	}
	err := group.Wait()
	pass.Seconds, pass.PeakMemory = time.Since(start).Seconds(), peakMemory()
	pass.VideosPerSecond, pass.FramesPerSecond = float64(pass.Videos)/pass.Seconds, float64(pass.Frames)/pass.Seconds
	pass.DecodedPerKept = float64(work.Decoded) / float64(max(1, pass.Frames))
	pass.Stages = Stages{
		work.Open.Seconds(), work.Seek.Seconds(), work.Decode.Seconds(), work.Convert.Seconds(), work.Resize.Seconds(), drawing.Seconds(),
	}
	return pass, err
}

func drawTimes(clip *media.Clip) time.Duration {
	start := time.Now()
	for _, frame := range clip.Frames {
		_, _ = media.Stamp{}.Overlay(frame.Picture, media.Clock(frame.Time)) // only its cost matters
	}
	return time.Since(start)
}

// watchMemory samples the process's resident size until the function that it returns is called for
// the peak. The kernel's own peak is no use here, since it covers earlier passes too.
func watchMemory() (stop func() int64) {
	result := make(chan int64)
	go func() {
		ticker := time.NewTicker(10 * time.Millisecond)
		defer ticker.Stop()
		for peak := resident(); ; peak = max(peak, resident()) {
			select {
			case result <- peak:
				return
			case <-ticker.C:
			}
		}
	}()
	return func() int64 { return <-result }
}

func resident() int64 {
	var size, pages int64
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	return pages * int64(os.Getpagesize())
}
