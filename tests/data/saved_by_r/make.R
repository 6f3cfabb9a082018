# Writes the files beside it: Rscript make.R. All values are invented.
trials <- data.frame(
  row = 1:4,
  id = as.character(c(7, NA, 100000, 2.5)),
  word = c("café", "被験者", NA, iconv("über", "UTF-8", "latin1")),
  load = factor(c("low", "high", NA, "low"), levels = c("low", "medium", "high")),
  rating = ordered(c(30, 10, 20, 10), levels = c(30, 20, 10)),
  rt = c(0.5, NA, 0.7, 0.1),
  correct = c(TRUE, FALSE, NA, TRUE),
  day = as.Date(c("2024-03-01", NA, "2024-03-02", "2024-03-02"))
)
trials$centred <- scale(c(1, 2, 3, 6), scale = FALSE)
trials$sex <- haven::labelled_spss(c(2, 1, 9, 2), c(male = 1, female = 2, refused = 9), na_values = 9)
trials$stamp <- bit64::as.integer64(c("9007199254740993", NA, "1", "2"))
trials$path <- list(1:2, 3, 4, 5)
saveRDS(trials, "trials_simulated.rds")

touch <- function() file.create("evaluated")
save(trials, touch, file = "workspace_simulated.rda", compress = "xz")

first <- second <- data.frame(rt = 0.5)
save(first, second, file = "two_simulated.rda", compress = "bzip2")
saveRDS(data.frame(n = 1:2000000000), "endless_simulated.rds")
saveRDS(matrix(1:4, 2), "matrix_simulated.rds")
saveRDS(data.frame(rt = c(0.5, 0.6), word = rawToChar(as.raw(c(0x63, 0x61, 0x66, 0xe9))), row.names = c("a", "b")),
        "old_simulated.rds", version = 2, compress = FALSE)
