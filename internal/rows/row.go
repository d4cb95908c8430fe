package rows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Row is one row's fields. Its keys are in lower case.
type Row map[string]json.RawMessage

func key(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Parse reads what Each gives.
func Parse(object []byte) (Row, error) {
	var row Row
	if err := json.Unmarshal(object, &row); err != nil {
		return nil, fmt.Errorf("%w: in JSON Lines, each line is one whole {...} object", err)
	}
	for name, value := range row {
		if key(name) == name {
			continue
		}
		if _, twice := row[key(name)]; twice {
			return nil, fmt.Errorf("the field %q is given twice", key(name))
		}
		delete(row, name)
		row[key(name)] = value
	}
	return row, nil
}

// quoted matches a string of JSON or of Python. One that is never closed matches too, and so is read only once.
var quoted = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?`)

var requote = strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `"`, `\"`)

// Nested returns a list or an object, also one that a table holds as text, in JSON or as Python prints it.
func Nested(value json.RawMessage) json.RawMessage {
	if len(value) == 0 || value[0] != '"' {
		return value
	}
	text, _ := Scalar(value)
	return json.RawMessage(quoted.ReplaceAllStringFunc(text, func(s string) string {
		if s[0] == '"' || len(s) < 2 || s[len(s)-1] != '\'' {
			return s
		}
		return `"` + requote.Replace(s[1:len(s)-1]) + `"`
	}))
}

// Has reports whether the field holds anything. Table exports fill unused fields with null, "" or [].
func (r Row) Has(field string) bool {
	switch string(r[field]) {
	case "", "null", `""`, "[]", "{}", `"[]"`, `"{}"`:
		return false
	}
	return true
}

// Text returns a field as Scalar does; it is empty if the row lacks it.
func (r Row) Text(field string) (string, error) {
	text, err := Scalar(r[field])
	if err != nil {
		return "", fmt.Errorf("%q %w", field, err)
	}
	return text, nil
}

// Required returns a field's text without the space around it, and refuses a blank one.
func (r Row) Required(field string) (string, error) {
	text, err := r.Text(field)
	if text = strings.TrimSpace(text); err == nil && text == "" {
		err = fmt.Errorf("%q is missing or empty", field)
	}
	return text, err
}

// Scalar returns a string's text, a number or boolean as written, and nothing for null.
func Scalar(value json.RawMessage) (string, error) {
	if len(value) == 0 {
		return "", nil
	}
	switch value[0] {
	case '[', '{':
		return "", errors.New("must be text, not a list or an object")
	case 'n':
		return "", nil
	case '"':
		if bytes.IndexByte(value, '\\') < 0 { // most text has no escapes, and the row has been validated
			return string(value[1 : len(value)-1]), nil
		}
		var text string
		err := json.Unmarshal(value, &text)
		return text, err
	}
	return string(value), nil
}
