package hf

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/ardanlabs/jinja"
)

// Content is one part of a user's turn.
type Content struct {
	// Type is "text", "image", "video" or "audio". Only text has Text.
	Type, Text string
}

// Template is a checkpoint's chat template. It is safe for concurrent use.
type Template struct {
	path     string
	compiled *jinja.Template
	tokens   map[string]string
}

// Template loads the chat template.
func (c *Checkpoint) Template() (*Template, error) {
	source, path, err := c.templateSource()
	if err != nil {
		return nil, err
	}
	settings, err := c.tokenizerSettings()
	if err != nil {
		return nil, err
	}
	// Jinja2 reads any line end as \n, and drops the last.
	source = strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source), "\n")
	t := &Template{path: path, tokens: settings.Named}
	if err := t.guard(func() error { return tryTemplate(source) }); err != nil {
		return nil, err
	}
	if err := t.compile(source); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Template) compile(source string) error {
	return t.guard(func() (err error) { t.compiled, err = jinja.Compile(source); return err })
}

// templateSource looks where transformers does: a model that sees uses its processor's template, any other its tokenizer's.
func (c *Checkpoint) templateSource() (source, path string, err error) {
	groups := [][]string{{templateFile, tokenizerConfigFile}}
	if c.config.Vision != nil || c.config.Thinker != nil {
		groups = [][]string{{processorFile, templateJSONFile, templateFile}, {tokenizerConfigFile}}
	}
	for _, names := range groups {
		for _, dir := range c.dirs {
			for _, name := range names {
				path = filepath.Join(dir, name)
				if source, err = readTemplate(path); source != "" || optional(err) != nil {
					return source, path, err
				}
			}
		}
	}
	return "", "", c.missing("chat template")
}

// readTemplate returns the template in a file, or "" if it holds none.
func readTemplate(path string) (string, error) {
	if filepath.Base(path) == templateFile {
		source, err := readText(path)
		return string(source), err
	}
	var file struct {
		Template json.RawMessage `json:"chat_template"`
	}
	if err := readJSON(path, &file); err != nil || file.Template == nil {
		return "", err
	}
	var source string
	if json.Unmarshal(file.Template, &source) == nil {
		return source, nil
	}
	var named []struct{ Name, Template string }
	if json.Unmarshal(file.Template, &named) == nil {
		for _, entry := range named {
			if entry.Name == "default" {
				return entry.Template, nil
			}
		}
	}
	return "", inFile(path, errors.New(`chat_template is neither a string nor a list with a template named "default"`))
}

// Render returns the prompt for one user turn, up to where the answer starts.
// vars are further template variables, such as enable_thinking.
func (t *Template) Render(content []Content, vars map[string]any) (string, error) {
	parts := make([]any, len(content))
	for i, part := range content {
		// Templates tell parts apart by which keys they have, as well as by type.
		switch part.Type {
		case "text":
			parts[i] = map[string]any{"type": part.Type, "text": part.Text}
		case "image", "video", "audio":
			parts[i] = map[string]any{"type": part.Type}
		default:
			return "", fmt.Errorf("a chat template takes no content of type %q", part.Type)
		}
	}
	return t.render(parts, vars)
}

// RenderText is Render for a text-only model, whose template expects a plain string.
func (t *Template) RenderText(text string, vars map[string]any) (string, error) {
	return t.render(text, vars)
}

func (t *Template) render(content any, vars map[string]any) (prompt string, err error) {
	data := map[string]any{
		"messages":              []any{map[string]any{"role": "user", "content": content}},
		"add_generation_prompt": true,
		"tools":                 nil,
		"documents":             nil,
		// A prompt must not change from day to day. Without a clock, Llama 3.2's template uses a fixed date.
		"strftime_now": jinja.Undefined(),
	}
	for name, token := range t.tokens {
		data[name] = token
	}
	maps.Copy(data, vars)
	err = t.guard(func() (err error) { prompt, err = t.compiled.Render(data); return err })
	return prompt, err
}

// guard names the template's file in the error, or the panic, of a call into the template engine.
func (t *Template) guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		err = inFile("the chat template in "+t.path, err)
	}()
	return call()
}
