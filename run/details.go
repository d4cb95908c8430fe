package run

import (
	"path/filepath"

	"framewise/internal/durable"
)

// Details is what a record holds beyond its reply: what the model was shown, and how it reasoned.
type Details struct {
	Reasoning    string       `json:"reasoning"`
	Prompt       []PromptPart `json:"prompt"`
	Clip         *Clip        `json:"clip"`
	PromptTokens int          `json:"prompt_tokens"`
	OutputTokens int          `json:"output_tokens"`
}

// The parts of a record, as other packages see them.
type (
	// PromptPart is a stretch of the user's turn.
	PromptPart = part
	// Clip describes the frames.
	Clip = clipRecord
)

// Details reads the records again, by id. Text that is stored once for a video is put back into each part that stands for it.
func (r *Results) Details() (map[string]*Details, error) {
	summaries := map[string]string{}
	for i := range r.Outcomes {
		summaries[r.Outcomes[i].ID] = r.Outcomes[i].Summary
	}
	all, texts := map[string]*Details{}, map[string]string{}
	type line struct {
		ID string
		*Details
	}
	return all, durable.ReadLines(filepath.Join(r.Dir, recordsFile), func(l line) error {
		if l.Details == nil {
			return nil
		}
		for i := range l.Prompt {
			switch p := &l.Prompt[i]; {
			case p.Type == "summary":
				p.Text = summaries[l.ID]
			case p.File != "":
				if _, read := texts[p.File]; !read {
					texts[p.File] = string(ReadStored(r.Dir, p.File))
				}
				p.Text = texts[p.File]
			}
		}
		all[l.ID] = l.Details
		return nil
	})
}
