// Package discrete holds the mean-field updates of the families that are a product of tables.
package discrete
