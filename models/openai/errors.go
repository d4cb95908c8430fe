package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"framewise/models"
)

// longestWait is the most that a Retry-After may hold a run up. Longer ones come from daily quotas.
const longestWait = 15 * time.Minute

// problem is a server's account of an error.
type problem struct {
	Message  string
	Code     any // a name, or a status
	Metadata struct{ Reasons []any }
}

// readProblem finds it inside "error", as most servers send it; inside a list, as Gemini does; or bare.
func readProblem(data []byte) (p problem) {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) == nil && len(list) > 0 {
		data = list[0]
	}
	var wrapped struct{ Error json.RawMessage }
	if json.Unmarshal(data, &wrapped) == nil && wrapped.Error != nil {
		data = wrapped.Error
	}
	_ = json.Unmarshal(data, &p) // what is no such object is quoted whole
	p.Message = cmp.Or(p.Message, string(data))
	return p
}

// declined says that a filter turned the prompt away.
func (p problem) declined() bool {
	return p.Code == "content_filter" || p.Code == "content_policy_violation" ||
		p.Code == "invalid_prompt" && strings.Contains(p.Message, "flagged") || // OpenAI
		len(p.Metadata.Reasons) > 0 || strings.HasPrefix(p.Message, "Request blocked") || // OpenRouter
		strings.HasPrefix(p.Message, "Content Exists Risk") // DeepSeek
}

// advisedError is an error that the user can mend.
type advisedError struct {
	error
	advice string
}

const (
	keyAdvice   = "Check the key. It is read from OPENAI_API_KEY, or from the variable that --key-env names."
	modelAdvice = "Check the model's name, and the base URL, which most often ends in /v1."
)

// setupErrors come under status 400 or 422, like the fault of one question, but would fail them all.
var setupErrors = []struct{ pattern, advice string }{
	{`api key`, keyAdvice},
	{`model not exist|not a valid model|invalid model|unknown model|model \S+ (does not exist|(is |was )?not found)|is pinned to`, modelAdvice},
	{`\btemperature\b`, `If the model has a fixed temperature, give it with --temperature, or send none: --extra '{"temperature":null}'.`},
	{`unknown name "seed"`, `To send no seed: --extra '{"seed":null}'.`},
	{`(unknown|unsupported|unrecognized) (name|parameter|request argument)|unexpected fields`, "Check the extra fields."},
	{`does not support image_url`, "This model takes no pictures: run it with --frames 0."},
	{`image\(s\) may be provided|too many images`, "Lower --frames, or raise the server's limit (vLLM: --limit-mm-per-prompt)."},
}

func readError(status int, wait time.Duration, data []byte) reply {
	p := readProblem(data)
	if code, ok := p.Code.(float64); ok && status == http.StatusOK {
		status = int(code)
	}
	err := fmt.Errorf("status %d: %s", status, p.Message)
	stop := func(advice string) reply { return fault(fatal, advisedError{err, advice}) }
	later := func(v verdict) reply {
		if wait > longestWait {
			return stop(fmt.Sprintf("The server asks for a wait of %v: resume after it.", wait.Round(time.Minute)))
		}
		r := fault(v, err)
		r.wait = wait
		return r
	}
	switch {
	case p.declined():
		return reply{Response: models.Response{Stop: models.Refused}}
	case p.Code == "insufficient_quota" || status == http.StatusPaymentRequired && wait == 0:
		return stop("Add credit to the account, and resume.")
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return stop(keyAdvice)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || p.Code == "model_not_found":
		return stop(modelAdvice)
	case status == http.StatusTooManyRequests && strings.HasPrefix(p.Message, "Request too large"): // for any minute's tokens
		return fault(rejected, err)
	case status == http.StatusTooManyRequests || status == http.StatusPaymentRequired:
		return later(throttled)
	case status < 400 || status >= 500 || status == http.StatusRequestTimeout || status == http.StatusConflict:
		return later(passing)
	}
	r := fault(rejected, err)
	for _, known := range setupErrors {
		// The start alone is searched, since the rest may quote the question.
		if regexp.MustCompile(known.pattern).MatchString(strings.ToLower(fmt.Sprintf("%.160s", p.Message))) {
			r = stop(known.advice)
			break
		}
	}
	r.wantsNewLimit = strings.Contains(p.Message, "Use '"+newLimitField+"'")
	return r
}
