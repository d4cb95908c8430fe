package models

import "strings"

// AfterReasoning returns what follows the last reasoning block, or false if that block never closed.
func (r Response) AfterReasoning() (string, bool) {
	const opening, closing = "<think>", "</think>"
	text, open := r.Text, r.InReasoning
	if end := strings.LastIndex(text, closing); end >= 0 {
		text, open = text[end+len(closing):], false
	}
	return text, !open && !strings.Contains(text, opening)
}
