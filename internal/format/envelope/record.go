package envelope

import (
	"encoding/base64"
	"errors"
	"fmt"
)

// Record is a message as it arrived. Events share its memory, which must not change.
type Record struct {
	// Topic may be empty.
	Topic string
	// Key and Value are nil if they are null.
	Key, Value []byte
	// Moved means that a header marks the record as half of a key change.
	Moved bool
}

// IsMoveHeader reports whether a header of that name marks half of a key change.
func IsMoveHeader(name string) bool {
	return name == "__debezium.oldkey" || name == "__debezium.newkey"
}

// ParseRecord reads {"key":…,"value":…}, with "topic" and "headers" if it has them.
func ParseRecord(text []byte) (r Record, err error) {
	list, err := members(text)
	if err != nil {
		return r, Malformed(err)
	}
	hasValue := false
	for err == nil && list.next() {
		switch string(list.name) {
		case "key":
			r.Key, err = unwrapBinary(list.value)
		case "value":
			r.Value, err = unwrapBinary(list.value)
			hasValue = true
		case "topic":
			topic, _ := unquote(list.value) // it is only a hint
			r.Topic = string(topic)
		case "headers":
			for headers, _ := members(list.value); headers.next(); {
				r.Moved = r.Moved || IsMoveHeader(string(headers.name))
			}
		}
	}
	if err == nil {
		err = list.err()
	}
	if err == nil && !hasValue {
		err = errors.New(`it has no member "value": send {"key":…,"value":…}`)
	}
	return r, Malformed(err)
}

// unwrapBinary takes a string for the base64 of a message in a registry's format.
func unwrapBinary(raw []byte) ([]byte, error) {
	if isNull(raw) {
		return nil, nil
	}
	if !isString(raw) {
		return raw, nil
	}
	data, err := base64.StdEncoding.AppendDecode(nil, raw[1:len(raw)-1])
	if err != nil || !isFramed(data) {
		return nil, errors.New("its key and value must be JSON objects or null")
	}
	return data, nil
}

// ParseBatch reads an array of at most limit records. Its errors name the element, counted from 0.
func ParseBatch(body []byte, limit int) (records []Record, err error) {
	list, err := elements(body)
	if err != nil {
		return nil, Malformed(errors.New(`the body is not a JSON array of {"key":…,"value":…} objects`))
	}
	for list.next() {
		if len(records) == limit {
			return nil, ErrTooMany
		}
		r, err := ParseRecord(list.value)
		if err != nil {
			return nil, fmt.Errorf("element %d: %w", len(records), err)
		}
		records = append(records, r)
	}
	if err := list.err(); err != nil {
		return nil, Malformed(fmt.Errorf("element %d: %w", len(records), err))
	}
	return records, nil
}

// ErrTooMany is what ParseBatch returns beyond its limit.
var ErrTooMany = errors.New("the body has too many elements")

// MalformedError means that a record is at fault, and can never be decoded.
type MalformedError struct{ error }

func (e MalformedError) Unwrap() error { return e.error }

// UnfitError means that a record cannot be decoded until the target or a setting changes.
type UnfitError struct{ error }

func (e UnfitError) Unwrap() error { return e.error }

// Malformed marks an error as a record's fault, unless it is an UnfitError.
func Malformed(err error) error {
	if err == nil || errors.As(err, new(UnfitError)) {
		return err
	}
	return MalformedError{err}
}

func unfit(format string, args ...any) error { return UnfitError{fmt.Errorf(format, args...)} }
