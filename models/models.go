// Package models defines what is asked of a model and what it answers, whoever runs it.
package models

import (
	"cmp"
	"context"
	"iter"
	"time"

	"framewise/media"
)

// Model answers requests. All its methods are safe for concurrent use.
type Model interface {
	Info() Info

	// FrameFormat is the format in which the model wants count frames of the given display size.
	// Clips in requests must have it; still images may have any size.
	FrameFormat(source media.Size, count int, framing Framing) (media.Format, error)

	// Generate takes all the requests on one video, so that the work they share is done once, and
	// yields each response as it ends. A fault in one request is that Response's Err. An error beside
	// it means that ctx ended or that the model can do no more work, and is the last thing yielded.
	// Concurrent calls are batched together.
	Generate(ctx context.Context, requests []Request) iter.Seq2[Response, error]

	// Usage reports the work done since loading.
	Usage() Usage

	Close() error
}

// Info describes a loaded model.
type Info struct {
	// Settings holds all about the model that affects an answer, such as its revision, precision and
	// runtime version. A run records them, and resumes only under the same ones.
	Settings map[string]string
	// Device names the hardware, for people to read.
	Device        string
	ContextLength int
	Sees          bool
	Hears         bool
	// LongestSound is how much sound would fill the context of a model that Hears, or 0 if that is unknown.
	LongestSound time.Duration
	// Weighs says that it takes a Request's Choices.
	Weighs bool
	// PixelBoxes says that it was trained to give boxes in pixels of the frames that it is shown, and not on
	// a grid of 0 to 1000.
	PixelBoxes bool
	// Concurrency is how many unanswered requests keep the model busy.
	Concurrency int
}

// Request is one user turn. It never holds the right answer.
type Request struct {
	ID string // unique in a call of Generate
	// Question is the id of what is asked, if that is not ID: the variants of an ablation ask it several times.
	Question string
	Parts    []Part
	Generation
	// Choices, if any, are the only answers allowed: up to 26, each one token long. The most probable
	// is given, and Generation is ignored.
	Choices []string
	// OnText, if set, receives the answer piece by piece, on the goroutine that called Generate.
	OnText func(string)
}

// SeedName joins the Seed in deciding a sampled answer.
func (r Request) SeedName() string { return cmp.Or(r.Question, r.ID) }

// Part is one of text, a still image, a clip, a sound, or a clip with its sound.
type Part struct {
	Text  string
	Image *media.Picture
	Clip  *media.Clip
	Framing
	// Sound is on the Clip's clock. It is woven between the frames if the model's own video format
	// does so and is in use, and otherwise comes after them.
	Sound *media.Sound
}

// Generation says how an answer's tokens are chosen.
type Generation struct {
	MaxTokens   int
	Temperature float64 // 0 is greedy
	Seed        uint64
}

// Stop is why an answer ended.
type Stop string

// The ways an answer ends.
const (
	Finished Stop = "finished" // the model ended it
	CutOff   Stop = "cut_off"  // it reached MaxTokens
	Refused  Stop = "refused"  // a served model or its provider's filter declined; Text is whatever it said
)

// Response is the outcome of one request.
type Response struct {
	ID   string
	Text string
	Stop Stop
	// InReasoning says that the prompt opened a reasoning block, so Text starts inside it.
	InReasoning  bool
	PromptTokens int
	OutputTokens int
	Err          error
	// LogProbs has the log-probability of each of the request's Choices as the answer's first token.
	LogProbs []float64

	// Only a served model gives these.
	Reasoning   string // what it thought before Text
	ServedModel string // the server's own name for the model that answered
}

// Usage counts a model's work. Times are summed over its devices.
type Usage struct {
	Devices int `json:"devices"`

	Pictures      int `json:"pictures"`       // encoded by the vision tower
	PrefillTokens int `json:"prefill_tokens"` // computed: a shared prefix counts once
	OutputTokens  int `json:"output_tokens"`
	Yields        int `json:"yields"` // times that work gave up its cache and was computed again

	Vision  time.Duration `json:"vision_ns"`
	Prefill time.Duration `json:"prefill_ns"`
	Decode  time.Duration `json:"decode_ns"`
	Starved time.Duration `json:"starved_ns"` // with no request to work on

	GPU *GPUUsage `json:"gpu,omitempty"` // nil on the CPU

	Served *ServedUsage `json:"served,omitempty"` // nil for a local model
}

// ServedUsage counts the requests to a served model, and the tokens that its servers reported.
type ServedUsage struct {
	Requests  int `json:"requests"`  // sent, each try counted
	Throttled int `json:"throttled"` // of those, turned away by a rate limit

	PromptTokens    int `json:"prompt_tokens"`
	CachedTokens    int `json:"cached_tokens"`    // of the prompt tokens
	ReasoningTokens int `json:"reasoning_tokens"` // of the output tokens

	Unreachable []string `json:"unreachable,omitempty"` // the base URLs that were given up
}

// GPUUsage is what the driver's own counters say.
type GPUUsage struct {
	BusyShare  float64 `json:"busy_share"` // of the time since the first request, with a kernel running: 0 to 1
	PeakMemory int64   `json:"peak_memory_bytes"`
}
