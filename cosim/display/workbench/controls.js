// The bar above the plots.
