package hf

import (
	"errors"
	"fmt"
	"io"

	"framewise/internal/confine"
)

// maxTemplateBytes is ten times the longest templates in use.
const maxTemplateBytes = 256 << 10

// trial renders a template on each kind of turn. A template is a program, and the engine bounds
// neither its loops nor its recursion.
var trial = confine.Task{Name: "template", MiB: 512, Seconds: 3, Work: func(source []byte, _ io.Writer) error {
	t := new(Template)
	if t.compile(string(source)) != nil {
		return nil // Loading reports it, as rendering does its own errors.
	}
	text := Content{Type: "text", Text: "?"}
	for _, vars := range []map[string]any{nil, {"enable_thinking": true}, {"enable_thinking": false}} {
		_, _ = t.RenderText(text.Text, vars)
		for _, content := range [][]Content{{text}, {{Type: "video"}, {Type: "audio"}, text}, {text, {Type: "image"}, text, {Type: "image"}, text}} {
			if prompt, _ := t.Render(content, vars); len(prompt) > maxTemplateBytes {
				return fmt.Errorf("it turns a question of one word into %d bytes; the limit is %d KiB", len(prompt), maxTemplateBytes>>10)
			}
		}
	}
	return nil
}}

func init() { trial.Serve() }

func tryTemplate(source string) error {
	if len(source) > maxTemplateBytes {
		return fmt.Errorf("it has %d bytes; the limit is %d KiB", len(source), maxTemplateBytes>>10)
	}
	_, err := trial.Run([]byte(source))
	if errors.Is(err, confine.ErrExhausted) {
		return fmt.Errorf("it loops or recurses %w: restore the one that the model was published with", err)
	}
	return err
}
