package local

import (
	"fmt"
	"strings"

	"framewise/models/hf"
)

// setThinking applies the choice "on", "off" or "auto". It returns whether the model will then reason
// before it answers, and whether the prompt itself opens the reasoning block.
func (w *prompter) setThinking(choice string) (state string, opened bool, err error) {
	vars := map[string]map[string]any{"auto": nil, "on": {"enable_thinking": true}, "off": {"enable_thinking": false}}
	if w.NeverThinks {
		vars["on"], vars["off"] = nil, nil
	}
	prompts := map[string]string{}
	for name := range vars {
		if prompts[name], err = w.render([]hf.Content{{Type: "text", Text: "?"}}, vars[name]); err != nil {
			return "", false, err
		}
	}
	prompt, known := prompts[choice]
	if !known {
		return "", false, fmt.Errorf("--thinking is auto, on or off, not %q", choice)
	}
	w.vars, state = vars[choice], "off"
	opened = strings.HasSuffix(strings.TrimSpace(prompt), "<think>")
	if opened || prompt != prompts["off"] {
		state = "on"
	}
	if choice != "auto" && choice != state {
		return "", false, fmt.Errorf("--thinking %s: this model's chat template has no such switch, and leaves thinking %s", choice, state)
	}
	return state, opened, nil
}
