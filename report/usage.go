package report

import (
	"fmt"
	"time"

	"framewise/models"
	"framewise/run"
)

// TotalUsage joins the starts of a resumed run. The busy share is weighted by their lengths.
func TotalUsage(starts []run.Usage) run.Usage {
	var t run.Usage
	var busy, watched float64
	for _, u := range starts {
		t.Device, t.Model.Devices = u.Device, max(t.Model.Devices, u.Model.Devices)
		t.PeakMemory = max(t.PeakMemory, u.PeakMemory)
		t.Answers += u.Answers
		t.Variants, t.FramesDecoded = max(t.Variants, u.Variants), t.FramesDecoded+u.FramesDecoded
		t.Checking += u.Checking
		t.Loading += u.Loading
		t.Answering += u.Answering
		t.Sampling += u.Sampling
		t.Model.Pictures += u.Model.Pictures
		t.Model.PrefillTokens += u.Model.PrefillTokens
		t.Model.OutputTokens += u.Model.OutputTokens
		t.Model.Yields += u.Model.Yields
		t.Model.Vision += u.Model.Vision
		t.Model.Prefill += u.Model.Prefill
		t.Model.Decode += u.Model.Decode
		t.Model.Starved += u.Model.Starved
		if u.Model.Served != nil {
			t.Model.Served = addServed(t.Model.Served, *u.Model.Served)
		}
		if u.Model.GPU != nil && u.Answering > 0 {
			busy, watched = busy+u.Model.GPU.BusyShare*u.Answering.Seconds(), watched+u.Answering.Seconds()
			gpu := *u.Model.GPU
			if gpu.BusyShare = busy / watched; t.Model.GPU != nil {
				gpu.PeakMemory = max(gpu.PeakMemory, t.Model.GPU.PeakMemory)
			}
			t.Model.GPU = &gpu
		}
	}
	return t
}

// addServed keeps the unreachable servers of the later start alone.
func addServed(earlier *models.ServedUsage, u models.ServedUsage) *models.ServedUsage {
	if earlier != nil {
		u.Requests += earlier.Requests
		u.Throttled += earlier.Throttled
		u.PromptTokens += earlier.PromptTokens
		u.CachedTokens += earlier.CachedTokens
		u.ReasoningTokens += earlier.ReasoningTokens
	}
	return &u
}

func perSecond(count int, d time.Duration) float64 {
	if d <= 0 {
		return 0
	}
	return float64(count) / d.Seconds()
}

func gigabytes(bytes int64) string { return fmt.Sprintf("%.1f GB", float64(bytes)/1e9) }
