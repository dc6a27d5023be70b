-- A table that is created after a restart does not take the topic of one that has been idle since.
CREATE TABLE `会員` (id INT PRIMARY KEY, name VARCHAR(20));
INSERT INTO `会員` VALUES (1, 'first');
-- stream
CREATE TABLE `商品` (id INT PRIMARY KEY, price INT);
INSERT INTO `商品` VALUES (1, 500);
