// Package run drives a benchmark through a model, and owns the folder that the answers go to.
package run

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"time"

	"framewise/bench"
	"framewise/internal/durable"
	"framewise/media"
	"framewise/models"
)

// formatVersion changes only if a folder can no longer be read as before. New fields and files leave it alone.
const formatVersion = 1

const (
	manifestFile   = "manifest.json"
	itemsFile      = "items.jsonl"
	recordsFile    = "records.jsonl"
	failuresFile   = "failures.jsonl"
	usageFile      = "usage.jsonl"
	summariesFile  = "summaries.jsonl"
	judgementsFile = "judgements.jsonl"
	lockFile       = "lock"
)

// Manifest says how a folder's answers were made. Settings and ModelSettings must not change on
// resume; the other fields may, so that files can be moved.
type Manifest struct {
	Format        int      `json:"format"`
	Benchmark     string   `json:"benchmark"`
	Model         string   `json:"model,omitempty"`
	Settings      Settings `json:"settings"`
	ModelSettings Settings `json:"model_settings,omitempty"` // absent until a model has loaded
	// ModelStamp is the Job's ModelStamp when ModelSettings were last confirmed.
	ModelStamp string `json:"model_stamp,omitempty"`
	Judge      *Judge `json:"judge,omitempty"`
}

// Settings are the things that affect answers, by name. An empty one is the same as an absent one.
type Settings map[string]string

// shardSetting, as i/n, makes a folder answer only that part of its items.
const shardSetting = "shard"

// These settings hold the digests of the files that are written once.
const (
	questionsSetting = "questions"
	summariesSetting = "summaries"
)

// summary is one line of summaries.jsonl. Items and prompts refer to it, since it can be very long.
type summary struct {
	Video string `json:"video"`
	Text  string `json:"text"`
}

func summariesOf(items []bench.Item) (summaries []summary) {
	seen := map[string]bool{}
	for i := range items {
		if item := &items[i]; item.Summary != "" && !seen[item.Video] {
			seen[item.Video], summaries = true, append(summaries, summary{item.Video, item.Summary})
		}
	}
	return summaries
}

func refuseChanges(dir string, lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%s holds a run with other settings; restore them, or choose another --out:\n  %s", dir, strings.Join(lines, "\n  "))
}

// digest identifies data by its content, not by the way that a file spelled it.
func digest[T any](values []T) string {
	hash := sha256.New()
	_ = durable.EncodeLines(hash, values) // plain structs always encode, and hashing cannot fail
	return fmt.Sprintf(digestFormat, hash.Sum(nil))
}

const digestFormat = "sha256:%x"

// fileDigest equals the digest of the values that durable.EncodeLines wrote to the file, if it is intact.
func fileDigest(path string) string {
	data, _ := os.ReadFile(path)
	return fmt.Sprintf(digestFormat, sha256.Sum256(data))
}

// reply is the part of a record that scoring and resuming need.
type reply struct {
	ID          string      `json:"id"`
	Response    string      `json:"response"`
	Stop        models.Stop `json:"stop"`
	InReasoning bool        `json:"in_reasoning,omitempty"`
	ServedModel string      `json:"served_model,omitempty"`
	BoxSpace    [2]int      `json:"box_space,omitzero"`
	VideoBytes  int64       `json:"video_bytes,omitempty"`
	// AttachedBytes is the size of the image and subtitle files.
	AttachedBytes int64 `json:"attached_bytes,omitempty"`
}

func replyOf(r bench.Reply) reply {
	return reply{ID: r.ID, Response: r.Text, Stop: r.Stop, InReasoning: r.InReasoning, ServedModel: r.ServedModel, BoxSpace: r.BoxSpace}
}

func (r reply) response() models.Response {
	return models.Response{ID: r.ID, Text: r.Response, Stop: r.Stop, InReasoning: r.InReasoning}
}

// storedReply is what scoring reads of a record.
type storedReply struct {
	reply
	Clip struct{ Times []float64 } `json:"clip"`
}

func (r storedReply) imported() bench.Reply {
	return bench.Reply{Response: r.response(), BoxSpace: r.BoxSpace, FrameTimes: r.Clip.Times}
}

// record is one line of records.jsonl: an answer, and what the model was shown.
type record struct {
	reply
	Reasoning    string      `json:"reasoning,omitempty"`
	LogProbs     []float64   `json:"log_probs,omitempty"`
	Video        string      `json:"video"`
	Prompt       []part      `json:"prompt,omitempty"`
	Clip         *clipRecord `json:"clip,omitempty"`
	PromptTokens int         `json:"prompt_tokens,omitempty"`
	OutputTokens int         `json:"output_tokens,omitempty"`
}

type part struct {
	Type string `json:"type"` // "clip", "image", "summary" or "text"
	Text string `json:"text,omitempty"`
	// Frames is how many of the clip's frames come here, if not all.
	Frames int `json:"frames,omitempty"`
}

// clipRecord describes a clip without its pixels. Times are in seconds.
type clipRecord struct {
	Duration    float64   `json:"duration"`
	Times       []float64 `json:"times"`
	Asked       int       `json:"asked"`
	Substitutes []int     `json:"substitutes,omitempty"`
	Size        [2]int    `json:"size"`
	SourceSize  [2]int    `json:"source_size"`
	Stream      int       `json:"stream"`
	Decoder     string    `json:"decoder"`
}

func describeClip(clip *media.Clip) *clipRecord {
	if clip == nil {
		return nil
	}
	seconds := func(d time.Duration) float64 { return float64(d.Round(time.Microsecond).Microseconds()) / 1e6 }
	c := &clipRecord{
		Duration: seconds(clip.Duration), Asked: clip.Asked, Stream: clip.Stream, Decoder: clip.Decoder,
		SourceSize: [2]int{clip.Source.Width, clip.Source.Height},
	}
	for i, frame := range clip.Frames {
		c.Times, c.Size = append(c.Times, seconds(frame.Time)), [2]int{frame.Width, frame.Height}
		if frame.Substitute {
			c.Substitutes = append(c.Substitutes, i)
		}
	}
	return c
}

func describePrompt(parts []models.Part, clip *media.Clip, summary string) (described []part) {
	for _, p := range parts {
		before, after, summarized := strings.Cut(p.Text, summary)
		switch {
		case p.Clip != nil && len(p.Clip.Frames) < len(clip.Frames):
			described = append(described, part{Type: "clip", Frames: len(p.Clip.Frames)})
		case p.Clip != nil:
			described = append(described, part{Type: "clip"})
		case p.Image != nil:
			described = append(described, part{Type: "image"})
		case summarized && summary != "":
			described = append(described, part{Type: "text", Text: before}, part{Type: "summary"}, part{Type: "text", Text: after})
		default:
			described = append(described, part{Type: "text", Text: p.Text})
		}
	}
	return described
}

// Failure is one line of failures.jsonl. A later record with its id overrides it.
type Failure struct {
	ID    string `json:"id"`
	Video string `json:"video"`
	Error string `json:"error"`
}

func failureOf(item bench.Item, err error) Failure { return Failure{item.ID, item.Video, err.Error()} }

// Usage is one line of usage.jsonl: the work done so far by one start of the program.
type Usage struct {
	Started time.Time `json:"started"`
	Device  string    `json:"device"`
	Answers int       `json:"answers"`

	Checking  time.Duration `json:"checking_ns"`  // opening every video
	Loading   time.Duration `json:"loading_ns"`   // the model
	Answering time.Duration `json:"answering_ns"` // wall time since then
	Sampling  time.Duration `json:"sampling_ns"`  // summed over the decoder's threads

	PeakMemory int64        `json:"peak_memory_bytes"` // of the host, without the decoding process
	Model      models.Usage `json:"model"`
}
