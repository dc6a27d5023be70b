package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// reportKey is in the control topic, so that a report waits for no transaction.
const reportKey = "report"

// SaveReport replaces the stream's report. It may run beside the other methods.
func (s *Session) SaveReport(ctx context.Context, report string) error {
	return s.control.put(ctx, reportKey, []byte(report))
}

// SaveReport replaces the stream's report. It needs no claim.
func SaveReport(ctx context.Context, config Config, report string) error {
	c, err := dial(ctx, config)
	if err != nil {
		return err
	}
	defer c.client.Close()
	return c.put(ctx, c.controlTopic(), reportKey, []byte(report))
}

// Report returns the stream's last report, or "". It needs no claim and changes nothing.
func Report(ctx context.Context, config Config) (string, error) {
	c, err := dial(ctx, config)
	if err != nil {
		return "", err
	}
	defer c.client.Close()
	log := stateLog{c, c.controlTopic()}
	if exists, err := log.exists(ctx); !exists {
		return "", err
	}
	last, err := log.last(ctx, reportKey)
	if last == nil {
		return "", err
	}
	return string(last.Value), nil
}

// last searches backwards for the newest record with a key, and returns nil if there is none.
func (l stateLog) last(ctx context.Context, key string) (last *kgo.Record, err error) {
	start, err := l.offset(ctx, logStart)
	if err != nil {
		return nil, err
	}
	end, err := l.offset(ctx, highWatermark)
	if err != nil {
		return nil, err
	}
	for span := int64(16); end > start && last == nil; span *= 16 {
		from := max(start, end-span)
		for r, err := range l.records(ctx, from, end) {
			if err != nil {
				return nil, err
			}
			if string(r.Key) == key {
				last = r
			}
		}
		end = from
	}
	return last, nil
}
