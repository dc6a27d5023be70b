-- Non-ASCII names of one length get topics of their own.
CREATE TABLE `用户` (id INT PRIMARY KEY);
INSERT INTO `用户` VALUES (1);
-- stream
CREATE TABLE `订单` (id INT PRIMARY KEY);
INSERT INTO `订单` VALUES (1);
INSERT INTO `用户` VALUES (2);
