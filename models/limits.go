package models

import "fmt"

// maxReplyBytes is about a million tokens.
const maxReplyBytes = 4 << 20

// CheckReplySize refuses a reply from elsewhere, a server or a file, that no model could have written.
func CheckReplySize(bytes int) error {
	if bytes > maxReplyBytes {
		return fmt.Errorf("the reply has %d bytes; the limit is %d MiB", bytes, maxReplyBytes>>20)
	}
	return nil
}
