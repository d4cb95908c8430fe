package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"framewise/models"
)

// verdict is what to do after one try.
type verdict int

const (
	answered    verdict = iota // or refused: store it
	rejected                   // this request cannot succeed
	fatal                      // no request can
	passing                    // try again
	throttled                  // try again, and send less
	unreachable                // try again, and then try another server
)

// reply is the outcome of one try. Unless it was answered, Err says why.
type reply struct {
	models.Response
	verdict                       verdict
	wait                          time.Duration // that the server asked for
	wantsNewLimit                 bool
	cachedTokens, reasoningTokens int
}

func fault(v verdict, err error) reply { return reply{verdict: v, Response: models.Response{Err: err}} }

// completion is the part of a successful reply that we use.
type completion struct {
	Model   string
	Error   any // OpenRouter reports a late error under status 200
	Choices []choice
	Usage   struct {
		Prompt        int `json:"prompt_tokens"`
		Completion    int `json:"completion_tokens"`
		Total         int `json:"total_tokens"`
		PromptDetails struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
		CompletionDetails struct {
			Reasoning int `json:"reasoning_tokens"`
		} `json:"completion_tokens_details"`
	}
}

type choice struct {
	FinishReason string `json:"finish_reason"`
	Error        any
	Message      struct {
		Content          *string
		Refusal          string
		Reasoning        string // vLLM and OpenRouter
		ReasoningContent string `json:"reasoning_content"` // DeepSeek, SGLang and llama.cpp
	}
}

func readReply(status int, wait time.Duration, data []byte) reply {
	if status != http.StatusOK {
		return readError(status, wait, data)
	}
	var c completion
	if err := json.Unmarshal(data, &c); err != nil {
		return fault(passing, fmt.Errorf("the reply is not a chat completion: %s", data))
	}
	var r reply
	switch {
	case c.Error != nil:
		r = readError(status, wait, data)
	case len(c.Choices) == 0:
		r = fault(passing, errors.New("the reply has no choices"))
	default:
		r = c.Choices[0].read(c.Usage.Completion)
	}
	u := c.Usage
	// Gemini counts its reasoning only in the total.
	r.PromptTokens, r.OutputTokens = u.Prompt, max(u.Completion, u.Total-u.Prompt)
	r.ServedModel, r.cachedTokens, r.reasoningTokens = c.Model, u.PromptDetails.Cached, u.CompletionDetails.Reasoning
	return r
}

func (c choice) read(tokens int) (r reply) {
	r.Reasoning = cmp.Or(c.Message.Reasoning, c.Message.ReasoningContent)
	if c.Message.Content != nil {
		r.Text = *c.Message.Content
	}
	if err := models.CheckReplySize(len(r.Text) + len(r.Reasoning) + len(c.Message.Refusal)); err != nil {
		return fault(rejected, err)
	}
	// A server with no reasoning parser leaves the reasoning in the text.
	if thought, answer, found := strings.Cut(r.Text, "</think>"); found && r.Reasoning == "" {
		r.Reasoning, r.Text = strings.TrimSpace(strings.Replace(thought, "<think>", "", 1)), strings.TrimSpace(answer)
	}
	switch reason := c.FinishReason; {
	case c.Message.Refusal != "" || reason == "refusal" || strings.HasPrefix(reason, "content_filter"): // Gemini adds a cause
		r.Stop, r.Text = models.Refused, cmp.Or(c.Message.Refusal, r.Text)
	case c.Error != nil:
		return fault(passing, fmt.Errorf("the answer broke off: %v", c.Error))
	case reason == "length":
		r.Stop = models.CutOff
	case !slices.Contains([]string{"stop", "eos", "end_turn", ""}, reason):
		return fault(passing, fmt.Errorf("the answer broke off, with the finish_reason %q", reason))
	case r.Text+r.Reasoning == "" && (c.Message.Content == nil || tokens == 0):
		return fault(passing, errors.New("the reply has no content"))
	default:
		r.Stop = models.Finished
	}
	return r
}
