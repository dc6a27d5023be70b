//go:build soak

package catalog_test

const depth = 4
