package transcribe

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"framewise/internal/durable"
)

// modelRecord, in a folder of transcripts, names the model that made them.
const modelRecord = ".transcribe.json"

// ClaimFolder refuses to mix the transcripts of two models.
func ClaimFolder(dir, model, revision string) error {
	now := struct {
		Model    string `json:"model"`
		Revision string `json:"revision"`
	}{model, revision}
	path, before := filepath.Join(dir, modelRecord), now
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(os.MkdirAll(dir, 0o777), durable.ReplaceJSON(path, now))
	}
	if err := cmp.Or(err, json.Unmarshal(data, &before)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if before.Revision != now.Revision {
		return fmt.Errorf("%s holds transcripts by another model, %s at revision %s: choose another --out, or delete %s to mix them", dir, before.Model, before.Revision, path)
	}
	return nil
}
