package hub

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	sha1Hex   = regexp.MustCompile(`^[0-9a-f]{40}$`)
	sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// file is one file at a commit, as huggingface_hub records it.
type file struct {
	path    string
	Size    int64  `json:"size"`
	BlobID  string `json:"blob_id"`
	SHA256  string `json:"lfs_sha256,omitempty"`
	LFSSize int64  `json:"lfs_size,omitempty"`
	XetHash string `json:"xet_hash,omitempty"`
}

// checksum is also the name of the file's blob in the cache.
func (f file) checksum() string {
	if f.SHA256 != "" {
		return f.SHA256
	}
	return f.BlobID
}

// newHash returns the hash that gives checksum: SHA-256 for a large file, and otherwise Git's.
func (f file) newHash() hash.Hash {
	if f.SHA256 != "" {
		return sha256.New()
	}
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", f.Size)
	return h
}

// maxFileBytes is several times what the hub allows, and keeps sums of sizes from overflowing.
const maxFileBytes = 1 << 42

// listing holds all the files at a commit, by path.
type listing map[string]file

// valid reports whether every file has a size and a checksum that is safe as a file name.
func (l listing) valid() bool {
	for _, f := range l {
		if f.Size < 0 || f.Size > maxFileBytes || !sha1Hex.MatchString(f.checksum()) && !sha256Hex.MatchString(f.checksum()) {
			return false
		}
	}
	return true
}

// settings returns the paths of the files that are needed, weights aside.
func (l listing) settings() []string {
	names := []string{
		"config.json", "generation_config.json", "adapter_config.json",
		"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
		"chat_template.jinja", "chat_template.json",
		"processor_config.json", "preprocessor_config.json", "video_preprocessor_config.json",
	}
	if !l.has("tokenizer.json") {
		names = append(names, "vocab.json", "merges.txt")
	}
	return slices.DeleteFunc(names, func(name string) bool { return !l.has(name) })
}

// weights returns the paths of the weights, leaving out copies in other formats, folders and layouts.
func (l listing) weights() []string {
	sharded := l.has("model.safetensors.index.json") && !l.has("model.safetensors")
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l)), func(name string) bool {
		shard := strings.HasSuffix(name, ".safetensors") && !strings.Contains(name, "/") && !strings.HasPrefix(name, "consolidated")
		return name != "model.safetensors" && name != "adapter_model.safetensors" &&
			(!sharded || !shard && name != "model.safetensors.index.json")
	})
}

func (l listing) has(name string) bool {
	_, ok := l[name]
	return ok
}
