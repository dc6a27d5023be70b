package format

// cacheSize is more than the tables of most servers, and bounds what topics and schemas taken from rows can cost.
const cacheSize = 8192

// Cache keeps what can be made again, and starts over when it is full. The zero value is empty.
type Cache[K comparable, V any] struct{ entries map[K]V }

// Get returns the entry for key, which build makes if there is none.
func (c *Cache[K, V]) Get(key K, build func() (V, error)) (V, error) {
	if value, found := c.entries[key]; found {
		return value, nil
	}
	value, err := build()
	if err != nil {
		return value, err
	}
	if c.entries == nil || len(c.entries) == cacheSize {
		c.entries = map[K]V{}
	}
	c.entries[key] = value
	return value, nil
}
