// Package receive applies Debezium events that arrive by Kafka, HTTP or stdin.
package receive

// Options are the settings under [receive].
type Options struct{}
