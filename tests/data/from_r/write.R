# Writes the files beside this script: Rscript write.R, in this folder. It needs haven.
library(haven)

# Every type of column, each with a missing value in its second row.
plain <- data.frame(
  real = c(0.1, NA, -2.5e-8), whole = c(1L, NA, 3L), logical = c(TRUE, NA, FALSE),
  text = c("Zürich", NA, "a, \"b\""), factor = factor(c("low", NA, "high"), c("low", "high")),
  date = as.Date(c("2020-06-01", NA, "1960-01-31")),
  moment = as.POSIXct(c("2020-06-01 10:30:00", NA, "1999-12-31 23:59:59"), tz = "UTC")
)
saveRDS(plain, "plain.rds")
saveRDS(plain, "plain-version-2.rds", version = 2, compress = "xz")
saveRDS(plain, "plain-zstd.rds", compress = "zstd")
saveRDS(tibble::as_tibble(plain), "plain-tibble.rds")
double_it <- compiler::cmpfun(function(x) 2 * x)
fit <- lm(dist ~ speed, cars, model = FALSE, qr = FALSE)
save(double_it, plain, fit, file = "plain.RData")
write.csv(plain, "plain.csv")
write.csv2(plain, "plain-2.csv", row.names = FALSE)
write.table(plain[1:6], "plain.txt", qmethod = "double")
write_dta(plain, "plain.dta")
write_sav(plain, "plain.sav")
write_xpt(plain, "plain.xpt")
suppressWarnings(write_sas(plain, "plain.sas7bdat"))

odd <- data.frame(
  series = ts(c(10, 20, 30), start = 2),
  whole_date = structure(c(1L, NA, 3L), class = "Date"),
  digits = as.character(c(1L, NA, 3L)),
  # bit64 keeps these integers in the bits of doubles: 10, its NA, and 20.
  big = I(c(10 * 2^-1074, -0, 20 * 2^-1074)),
  with_na = addNA(factor(c("a", NA, "a"))),
  ranked = ordered(c("b", NA, "a"), c("b", "a")),
  wait = as.difftime(c(1, NA, 3), units = "days")
)
class(odd$big) <- "integer64"
odd$clock <- as.POSIXlt(plain$moment)
odd$z <- scale(c(1, NA, 3))
odd$pair <- cbind(u = 1:3, v = c(4L, NA, 6L))
odd$coded <- labelled_spss(c(1, 99, 2), c(no = 1, yes = 2, refused = 99), na_values = 99)
odd$score <- labelled_spss(c(12, -8, 30), c(unknown = -8), na_range = c(-9, -1))
saveRDS(odd, "odd.rds")
write_sav(odd[c("coded", "score")], "declared.sav")
saveRDS(data.frame(a = 1:2, a = 3:4, check.names = FALSE), "twice.rds")
saveRDS(data.frame(a = 1:2, b = I(list(1, 2:3))), "list.rds")
saveRDS(cbind(a = c(1, NA), b = 3:4), "matrix.rds")
write_dta(data.frame(reason = labelled(c(1, tagged_na("a"), 2), c(ill = 1, away = 2))), "tagged.dta")
write.csv(
  data.frame(code = c("01", "001", "1.10", NA), region = c("NA", "EU", NA, "NA"), x = 1:4),
  "codes.csv", row.names = FALSE
)
