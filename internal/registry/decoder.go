package registry

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/replicant-cdc/replicant/internal/fault"
	"github.com/replicant-cdc/replicant/internal/format/connect"
)

// KeyHeader and ValueHeader are where newer serializers can put a schema's id, instead of before the message.
const (
	KeyHeader   = "__key_schema_id"
	ValueHeader = "__value_schema_id"
)

const (
	// guidMagic is followed by a schema's GUID.
	guidMagic = 1
	// maxCachedSchemas bounds memory against a topic with ever new ids.
	maxCachedSchemas = 10_000
)

// Decoder reads messages of all three formats. Any goroutine may use it.
type Decoder struct {
	client  *Client
	mu      sync.RWMutex
	schemas map[string]outcome // by frame
}

// outcome is a schema, or why it can never be used.
type outcome struct {
	compiled
	err error
}

// NewDecoder returns a Decoder.
func NewDecoder(client *Client) *Decoder {
	return &Decoder{client: client, schemas: map[string]outcome{}}
}

// Decode returns a key or a value in new memory, as JsonConverter would write it, but that a decimal
// may be a number. The schema is the same pointer for the same id. A fault.Transient or a fault.Usage
// is the registry's failure, and any other error the message's.
func (d *Decoder) Decode(ctx context.Context, data []byte) (*connect.Schema, []byte, error) {
	size := 1 + 4
	if len(data) > 0 && data[0] == guidMagic {
		size = 1 + 16
	}
	if len(data) < size || data[0] > guidMagic {
		return nil, nil, errors.New("the message does not start with a schema's id")
	}
	schema := d.schema(ctx, data[:size])
	if schema.err != nil {
		return nil, nil, schema.err
	}
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	described, payload, err := schema.Decode((*scratch)[:0], data[size:])
	if err != nil {
		return nil, nil, fmt.Errorf("the message does not match %s: %w", frameName(data[:size]), err)
	}
	if len(payload) > maxScratch {
		*scratch = nil
		return described, payload, nil
	}
	*scratch = payload
	return described, append([]byte(nil), payload...), nil
}

// scratches let a payload, whose size is not known beforehand, be allocated once.
var scratches = sync.Pool{New: func() any { return new([]byte) }}

const maxScratch = 1 << 20

func (d *Decoder) schema(ctx context.Context, frame []byte) outcome {
	d.mu.RLock()
	found, ok := d.schemas[string(frame)]
	d.mu.RUnlock()
	if ok {
		return found
	}
	found.compiled, found.err = d.fetch(ctx, frame)
	if _, asked := errors.AsType[*requestError](found.err); asked {
		// Not remembered: a registry's replica may learn of a schema a moment after its first message.
		if !fault.IsTransient(found.err) && !hasCode(found.err, sr.ErrSchemaNotFound) {
			found.err = fault.Usage(found.err)
		}
		return found
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if first, ok := d.schemas[string(frame)]; ok {
		return first
	}
	if len(d.schemas) >= maxCachedSchemas {
		clear(d.schemas)
	}
	d.schemas[string(frame)] = found
	return found
}

func (d *Decoder) fetch(ctx context.Context, frame []byte) (compiled, error) {
	var schema sr.Schema
	var err error
	switch id := int32(binary.BigEndian.Uint32(frame[1:])); {
	case frame[0] == guidMagic:
		schema, err = d.client.byGUID(ctx, guid(frame[1:]))
	case id <= 0:
		err = fmt.Errorf("%d is not a schema's id", id)
	default:
		schema, err = d.client.byID(ctx, int(id))
	}
	if err != nil {
		return nil, err
	}
	parsed, err := d.client.compile(ctx, schema)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", frameName(frame), err)
	}
	return parsed, nil
}

func guid(b []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func frameName(frame []byte) string {
	if frame[0] == guidMagic {
		return "schema " + guid(frame[1:])
	}
	return fmt.Sprintf("schema %d", binary.BigEndian.Uint32(frame[1:]))
}
