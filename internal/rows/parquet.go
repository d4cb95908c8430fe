package rows

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/parquet-go/parquet-go"

	"framewise/internal/confine"
)

// A Parquet file may unpack to leastUnpacked bytes of text, or to maxExpansion times its size, up to maxBytes.
const (
	leastUnpacked = 128 << 20
	maxExpansion  = 200
)

// unpacking is confined, since the library allocates whatever a damaged length says.
var unpacking = confine.Task{Name: "parquet", MiB: 2048, Seconds: 120, Work: unpackParquet}

func init() { unpacking.Serve() }

func eachParquet(path string, visit visitor) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	text, err := unpacking.Run([]byte(path))
	if errors.Is(err, confine.ErrExhausted) {
		return fmt.Errorf("%s is damaged or too large: unpacking it goes %w", path, err)
	} else if err != nil {
		return err
	}
	return eachJSON(path, text, visit)
}

// unpackParquet writes a file's rows as JSON Lines.
func unpackParquet(name []byte, output io.Writer) (err error) {
	path := string(name)
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil { // the library's way to report a damaged file
			err = fmt.Errorf("%s is not a whole Parquet file: %v", path, cause)
		}
	}()
	reader := parquet.NewGenericReader[any](file)
	defer reader.Close()
	limit, written := min(maxBytes, max(leastUnpacked, maxExpansion*size)), int64(0)
	for number := 1; ; number++ {
		row := make([]any, 1)
		n, readErr := reader.Read(row)
		if n == 1 {
			object, err := json.Marshal(plain(row[0]))
			if err != nil {
				return At(path, number, err)
			}
			if written += int64(len(object)); written > limit || reader.NumRows() > limit/int64(len(`{"a":0}`)) {
				return fmt.Errorf("%s unpacks to more than %d MiB of text, the limit for a file of its size: keep only the columns in use", path, limit>>20)
			}
			if _, err := output.Write(append(object, '\n')); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return At(path, number, readErr)
		}
	}
}

// plain turns bytes into text, and the NaN that pandas writes for an empty cell into null.
func plain(value any) any {
	switch v := value.(type) {
	case []byte:
		return string(v)
	case float64:
		if math.IsNaN(v) {
			return nil
		}
	case []any:
		for i := range v {
			v[i] = plain(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = plain(v[name])
		}
	}
	return value
}
