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
	ablationFile   = "ablation.json"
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

// RevisionSetting is the commit of a model from the hub, which is known once it has been fetched.
const RevisionSetting = "hub_revision"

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
	// AttachedBytes is the size of the image, subtitle and description files.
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
	// Variants, in an ablation, is how many folders the pass answered. All its figures are for them together.
	Variants int `json:"variants,omitempty"`
	// FramesDecoded includes those that only led to a sampled one.
	FramesDecoded int `json:"frames_decoded"`

	Checking  time.Duration `json:"checking_ns"`  // opening every video
	Loading   time.Duration `json:"loading_ns"`   // the model
	Answering time.Duration `json:"answering_ns"` // wall time since then
	Sampling  time.Duration `json:"sampling_ns"`  // summed over the decoder's threads

	PeakMemory int64        `json:"peak_memory_bytes"` // of the host, without the decoding process
	Model      models.Usage `json:"model"`
}
