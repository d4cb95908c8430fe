package local_test

import (
	"fmt"
	"strings"
	"testing"

	"framewise/media"
	"framewise/models"
	"framewise/models/local"
)

// The GPU check's short workload.
const shortModel = "Qwen3-VL-8B-Instruct"

func shortVideo() []models.Request { return video(32, media.Size{Width: 1152, Height: 640}, 3, 60, 2) }

// work is what a stretch of the null device's trace asks of a GPU.
type work struct {
	Kernels, Blocks, Products, Copies, Memsets, Allocations, Waits int
}

func countWork(trace string) (w work) {
	counters := map[string]*int{
		"kernel": &w.Kernels, "gemm": &w.Products, "copy": &w.Copies, "memset": &w.Memsets, "malloc": &w.Allocations, "sync": &w.Waits,
	}
	for line := range strings.Lines(trace) {
		if kind, _, _ := strings.Cut(strings.TrimSpace(line), " "); counters[kind] != nil {
			*counters[kind]++
		}
		var x, y, z int
		if _, err := fmt.Sscanf(line, "kernel %d,%d,%d", &x, &y, &z); err == nil {
			w.Blocks += x * y * z
		}
	}
	return w
}

// checkShortVideo holds each stage to its budget. The earlier trace gives a captured decode step.
func checkShortVideo(t *testing.T, m *local.Model, earlier string) {
	answerAll(t, m, shortVideo())
	takeTrace(t)
	answerAll(t, m, shortVideo())
	// Each run of a graph has one upload, of its inputs.
	runs := strings.SplitAfter(takeTrace(t), "copy host>device")
	for _, stage := range []struct {
		name, trace string
		most        work
	}{
		{"a tower batch of 12 pairs", runs[1], work{Kernels: 286, Blocks: 33e6, Products: 171, Copies: 1, Memsets: 1}},
		{"a prefill chunk of 8,192 tokens", runs[2], work{Kernels: 309, Blocks: 16e6, Products: 217, Copies: 1}},
		{"a captured decode step", captured.FindString(earlier), work{Kernels: 311, Blocks: 1e5, Products: 217, Memsets: 1}},
	} {
		got, most := countWork(stage.trace), stage.most
		t.Logf("%s: %+v", stage.name, got)
		if got.Kernels == 0 || got.Kernels > most.Kernels || got.Blocks > most.Blocks || got.Products > most.Products ||
			got.Copies > most.Copies || got.Memsets > most.Memsets || got.Allocations+got.Waits > 0 {
			t.Errorf("%s may take only %+v", stage.name, most)
		}
	}
}

// BenchmarkShortVideo gives, on the null device, the host's time for a video: its prompts, two tower
// batches, three prefill steps and a decode step.
func BenchmarkShortVideo(b *testing.B) {
	m, requests := open(b, models.Options{Dir: fullSize(b, shortModel), Device: "cuda:0", Revision: "unhashed"}), shortVideo()
	answerAll(b, m, requests)
	for b.Loop() {
		answerAll(b, m, requests)
	}
}
