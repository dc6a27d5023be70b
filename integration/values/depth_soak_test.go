//go:build soak

package values

const depth = 4
