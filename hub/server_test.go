package hub

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"framewise/internal/testhub"
)

const (
	commit    = testhub.Commit
	model     = "owner/model"
	shardName = "model-2.safetensors"
)

// fakeHub has one model.
type fakeHub struct {
	*testhub.Hub
	files map[string]string
}

func newFakeHub(t *testing.T) *fakeHub {
	h := &fakeHub{testhub.New(t), map[string]string{
		"config.json": "{}", "tokenizer.json": "[1]", "tokenizer_config.json": "{}", "chat_template.jinja": "",
		"model.safetensors.index.json": `{"weight_map": {"a": "model-1.safetensors", "b": "model-2.safetensors"}}`,
		"model-1.safetensors":          "first", shardName: strings.Repeat("0123456789", 30000),
		"vocab.json": "x", "pytorch_model.bin": "x", "onnx/model.safetensors": "x", "consolidated.safetensors": "x", "README.md": "x",
	}}
	h.Add(model, h.files)
	return h
}

func (h *fakeHub) client(t *testing.T) *Client {
	return &Client{cache: t.TempDir(), endpoint: h.URL, stall: time.Minute, pause: time.Millisecond, free: FreeBytes}
}

// sendStart sends the first 1,000 bytes of the large shard, promising all of it.
func (h *fakeHub) sendStart(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", fmt.Sprint(len(h.files[shardName])))
	fmt.Fprint(w, h.files[shardName][:1000])
	w.(http.Flusher).Flush()
}

func (h *fakeHub) sendStartAndHang(w http.ResponseWriter, r *http.Request) {
	h.sendStart(w, r)
	<-r.Context().Done()
}
